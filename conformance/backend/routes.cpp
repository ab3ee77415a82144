#include "conformance/backend/routes.h"

#include <thread>

#include "base/text.h"

namespace rouse::conformance {
namespace {

std::string_view route_of(const Request& request) {
  std::string_view target = request.target;
  const std::string_view path = take_until(target, '?');
  return path.substr(path.rfind('/') + 1);
}

size_t parameter(const Request& request, std::string_view name) {
  std::string_view query = request.target;
  take_until(query, '?');
  while (!query.empty()) {
    std::string_view value = take_until(query, '&');
    if (take_until(value, '=') == name) {
      return parse_number<size_t>(value).value_or(0);
    }
  }
  return 0;
}

void pause_as_asked(const Request& request) {
  std::this_thread::sleep_for(std::chrono::milliseconds(parameter(request, "ms")));
}

bool wants_close(const Request& request) {
  const std::string option = to_lower(request.headers.get("Connection").value_or(""));
  return option == "close" || request.head.find(" HTTP/1.0\r\n") != std::string::npos;
}

std::string head_of(const Response& response) {
  const std::string whole = to_http1(response);
  return whole.substr(0, whole.find("\r\n\r\n") + 4);
}

void send_stream(Connection& client, const Request& request, Response response) {
  response.headers.push_back({"Transfer-Encoding", "chunked"});
  client.send(head_of(response));
  const size_t count = parameter(request, "count");
  for (size_t i = 0; i < count && client.send(chunk(std::to_string(i) + "\n")); ++i) {
    pause_as_asked(request);
  }
  client.send(chunk(""));
}

void send_pattern(Connection& client, const Request& request, Response response) {
  constexpr size_t piece = 65536;
  const size_t count = parameter(request, "count");
  response.headers.push_back({"Content-Length", std::to_string(count)});
  client.send(head_of(response));
  for (size_t sent = 0;
       sent < count && client.send(pattern(std::min(piece, count - sent), sent));) {
    sent += piece;
  }
}

void answer(Connection& client, const Request& request, bool ready) {
  Response response{.headers = {{"X-Pid", std::to_string(::getpid())}}};
  if (const auto id = request.headers.get("X-Id")) {
    response.headers.push_back({"X-Id", *id});
  }
  if (wants_close(request)) {
    response.headers.push_back({"Connection", "close"});
  }

  const std::string_view route = route_of(request);
  const bool head_only = request.method == "HEAD";
  if (!ready) {
    response.status = 503;
  } else if (route == "stream" && !head_only) {
    send_stream(client, request, response);
    return;
  } else if (route == "bytes" && !head_only) {
    send_pattern(client, request, response);
    return;
  } else if (route == "crash") {
    ::_exit(70);
  } else if (route == "status") {
    response.status = static_cast<int>(parameter(request, "code"));
  } else if (route == "echo") {
    response.body = request.body;
  } else if (route == "head") {
    response.body = request.head;
  } else {
    pause_as_asked(request);
    response.body = "hello";
  }
  client.send(head_only ? head_of(response) : to_http1(response));
}

std::string_view kind_of(const Request& request, bool ready) {
  if (!request.complete) {
    return "cut";
  }
  if (request.headers.get("User-Agent") == "rouse-probe") {
    return "probe";
  }
  return ready ? "request" : "unavailable";
}

}  // namespace

void serve(Connection& client, const Recorder& recorder, Instant ready_at) {
  while (!client.ends()) {
    Request request = client.read_request_head();
    const Instant arrival = std::chrono::steady_clock::now();
    if (request.headers.has("Expect")) {
      client.send(Response{.status = 100});
    }
    Digest body;
    const bool keep_body = route_of(request) == "echo";
    for (std::string piece; !(piece = client.read_piece()).empty();) {
      body.add(piece);
      if (keep_body) {
        request.body += piece;
      }
    }
    request.complete = client.complete();

    const bool ready = arrival >= ready_at;
    recorder.record(std::string(kind_of(request, ready)) + " " +
                        request.headers.get("X-Id").value_or("-") + " " + request.method + " " +
                        request.target + " " + std::to_string(body.size) + " " +
                        std::to_string(body.hash),
                    arrival);
    if (!request.complete) {
      return;
    }
    answer(client, request, ready);
    if (wants_close(request)) {
      return;
    }
  }
}

}  // namespace rouse::conformance
