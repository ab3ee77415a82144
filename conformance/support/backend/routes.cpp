#include "conformance/support/backend/routes.h"

#include <unistd.h>

#include <array>
#include <thread>

#include "base/text/text.h"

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

void send_lingering(Connection& client, const Request& request, Response response,
                    const Recorder& recorder) {
  std::array<char, 256> hostname{};
  ::gethostname(hostname.data(), hostname.size() - 1);
  response.headers.push_back({"X-Hostname", hostname.data()});
  response.body = "hello";
  client.send(head_of(response));
  const std::string file = recorder.path() + "." + std::to_string(parameter(request, "key"));
  while (::access(file.c_str(), F_OK) != 0) {
    std::this_thread::sleep_for(10ms);
  }
  client.send(response.body);
}

// Does all that comes before the answer.
Response work_on(const Request& request, Activity& activity, bool ready) {
  Response response{.headers = {{"X-Pid", std::to_string(::getpid())}}};
  if (const auto id = request.headers.get("X-Id")) {
    response.headers.push_back({"X-Id", *id});
  }
  if (wants_close(request)) {
    response.headers.push_back({"Connection", "close"});
  }

  const std::string_view route = route_of(request);
  if (!ready) {
    response.status = 503;
  } else if (route == "crash") {
    ::_exit(70);
  } else if (route == "status") {
    response.status = static_cast<int>(parameter(request, "code"));
  } else if (route == "echo") {
    response.body = request.body;
  } else if (route == "head") {
    response.body = request.head;
  } else if (route == "job") {
    const Duration span = std::chrono::milliseconds(parameter(request, "ms"));
    activity.start_job(span > 0s ? span : never, parameter(request, "millicores"));
  } else if (route == "rest") {
    activity.stop_jobs();
  } else if (route == "busy") {
    response.body = activity.jobs() > 0 ? "busy" : "idle";
  } else if (route == "metrics") {
    response.body =
        "# TYPE jobs_running gauge\njobs_running " + std::to_string(activity.jobs()) + "\n";
  } else if (route != "stream" && route != "bytes" && route != "linger") {
    pause_as_asked(request);
    response.body = "hello";
  }
  return response;
}

void answer(Connection& client, const Request& request, const Response& response,
            const Recorder& recorder) {
  const std::string_view route = response.status == 200 ? route_of(request) : "";
  if (request.method == "HEAD") {
    client.send(head_of(response));
  } else if (route == "stream") {
    send_stream(client, request, response);
  } else if (route == "bytes") {
    send_pattern(client, request, response);
  } else if (route == "linger") {
    send_lingering(client, request, response, recorder);
  } else {
    client.send(response);
  }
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

void serve(Connection& client, const Recorder& recorder, Activity& activity, Instant ready_at) {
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
    const std::string_view kind = kind_of(request, ready);
    recorder.record(std::string(kind) + " " + request.headers.get("X-Id").value_or("-") + " " +
                        request.method + " " + request.target + " " + std::to_string(body.size) +
                        " " + std::to_string(body.hash),
                    arrival);
    if (!request.complete) {
      return;
    }
    const bool counted = kind == "request";
    if (counted) {
      activity.begin_request();
    }
    const Response response = work_on(request, activity, ready);
    // Before the answer, since its reader may send the next request at once.
    if (counted) {
      activity.end_request();
    }
    answer(client, request, response, recorder);
    if (wants_close(request)) {
      return;
    }
  }
}

}  // namespace rouse::conformance
