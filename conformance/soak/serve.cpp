// The soak's backend. Its journal is named after its service: "api" speaks HTTP/2, and the others
// HTTP/1.1, "vault" over TLS with JOURNAL.pem and JOURNAL.key. wire.h tells what it answers.

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <thread>

#include "conformance/soak/wire.h"
#include "conformance/support/backend/routes.h"
#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/tls.h"
#include "conformance/support/harness/wait.h"

namespace rouse::conformance {
namespace {

std::atomic<bool>& soak_backend_is_paused() {
  static std::atomic<bool> paused = false;
  return paused;
}

std::atomic<int>& soak_backend_jobs() {
  static std::atomic<int> jobs = 0;
  return jobs;
}

// It counts its steps, so the time of a freeze brings it no nearer to its end.
void do_soak_job(Duration span, const Recorder& recorder) {
  constexpr auto step = 20ms;
  for (; span > 0s && !soak_backend_is_paused(); span -= step) {
    std::this_thread::sleep_for(step);
  }
  recorder.record(soak_backend_is_paused() ? "paused a-job" : "rest");
  --soak_backend_jobs();
}

// Answers a request that is no call of the ledger's.
std::optional<Response> answer_aside(const Request& request, const Recorder& recorder) {
  if (request.target == "/busy") {
    return Response{.body = soak_backend_jobs() > 0 ? "busy" : "idle"};
  }
  if (request.target == "/work") {
    ++soak_backend_jobs();
    const std::chrono::milliseconds span(std::stoi(request.headers.get("X-Pause").value()));
    std::thread(do_soak_job, span, std::cref(recorder)).detach();
    return Response{};
  }
  if (request.target == "/auth") {
    return Response{.status = request.headers.get("Authorization") == soak_credentials ? 200 : 401,
                    .headers = {{"X-User", request.headers.get("X-Id").value()}}};
  }
  return std::nullopt;
}

// One call's answer, apart from any protocol's framing.
class SoakReply {
 public:
  // The journal gets "arrival ID HOSTNAME" before anything else happens to the call.
  SoakReply(const Request& request, const Recorder& recorder)
      : websocket(request.headers.has("Upgrade") || request.method == "CONNECT"),
        grpc(request.headers.get("Content-Type") == "application/grpc"),
        id_(request.headers.get(request.headers.get("Host") == "login.test" ? "X-User" : "X-Id")
                .value_or("-")),
        lines_(number(request, "X-Lines")),
        size_(number(request, "X-Size")),
        pause_(std::chrono::milliseconds(number(request, "X-Pause"))) {
    if (request.headers.get("User-Agent") != "rouse-probe") {
      std::array<char, 256> hostname{};
      ::gethostname(hostname.data(), hostname.size() - 1);
      recorder.record("arrival " + id_ + " " + hostname.data());
    }
  }

  [[nodiscard]] Response head() const { return {.headers = {{"X-Id", id_}}}; }

  // Returns what is to be sent back at once.
  std::string take(const std::string& piece) {
    if (websocket) {
      return echo_frames(piece);
    }
    body_.add(piece);
    due_ = now() + pause_;
    return grpc ? piece : "";
  }

  [[nodiscard]] bool has_lines() const { return sent_ < lines_; }
  [[nodiscard]] Instant due() const { return due_; }
  std::string next_line() {
    due_ = now() + pause_;
    return reply_line(id_, body_, sent_++, size_);
  }

  bool websocket;
  bool grpc;
  bool begun = false;

 private:
  static size_t number(const Request& request, std::string_view name) {
    return std::stoul(request.headers.get(name).value_or("0"));
  }

  std::string echo_frames(const std::string& piece) {
    constexpr size_t header_size = 6;
    std::string echo;
    for (unread_ += piece; unread_.size() >= header_size;) {
      const size_t size = static_cast<uint8_t>(unread_[1]) & 0x7fU;
      if (unread_.size() < header_size + size) {
        break;
      }
      echo += websocket_frame(
          websocket_masked(unread_.substr(header_size, size), unread_.substr(2, 4)));
      unread_.erase(0, header_size + size);
    }
    return echo;
  }

  std::string id_;
  size_t lines_;
  size_t size_;
  Duration pause_;
  Instant due_ = now() + pause_;
  size_t sent_ = 0;
  Digest body_;
  std::string unread_;
};

// RFC 6455, section 4.2.2.
std::string websocket_accept(const std::string& key) {
  const std::string text = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> hash{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), hash.data());
  std::array<char, 32> encoded{};
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()), hash.data(), hash.size());
  return encoded.data();
}

void serve_websocket(Connection& client, const Request& request, SoakReply& reply) {
  client.send(
      Response{.status = 101,
               .headers = {{"Connection", "Upgrade"},
                           {"Upgrade", "websocket"},
                           {"Sec-WebSocket-Accept",
                            websocket_accept(request.headers.get("Sec-WebSocket-Key").value())},
                           reply.head().headers.front()}});
  while (!client.ends()) {
    client.send(reply.take(client.read_some()));
  }
}

void serve_http1(Connection& client, const Recorder& recorder) {
  while (!client.ends()) {
    const Request request = client.read_request_head();
    if (request.target == "/pause" || request.target == "/resume") {
      soak_backend_is_paused() = request.target == "/pause";
      client.send(Response{});
      continue;
    }
    if (soak_backend_is_paused()) {
      recorder.record("paused " + request.headers.get("X-Id").value_or("a-probe"));
    }
    if (const auto answer = answer_aside(request, recorder)) {
      client.send(*answer);
      continue;
    }
    SoakReply reply(request, recorder);
    if (reply.websocket) {
      serve_websocket(client, request, reply);
      return;
    }
    for (std::string piece; !(piece = client.read_piece()).empty();) {
      reply.take(piece);
    }
    if (!reply.has_lines()) {
      client.send(reply.head());
      continue;
    }
    Response head = reply.head();
    head.headers.push_back({"Transfer-Encoding", "chunked"});
    std::string unsent = to_http1(head);
    unsent.resize(unsent.size() - chunk("").size());
    while (reply.has_lines()) {
      std::this_thread::sleep_until(reply.due());
      if (!client.send(std::exchange(unsent, {}) + chunk(reply.next_line()))) {
        return;
      }
    }
    client.send(chunk(""));
  }
}

// Does what can be done for a stream now, and returns whether that has ended it.
bool advance_stream(Http2& client, StreamId id, SoakReply& reply) {
  const Http2::Stream& stream = client.stream(id);
  if (stream.reset) {
    return true;
  }
  std::string output;
  if (!stream.body.empty()) {
    output = reply.take(client.read_piece(id));
  }
  const bool answers = stream.ended && now() >= reply.due();
  if (answers && reply.has_lines()) {
    output += reply.next_line();
  }
  if ((answers || reply.websocket || reply.grpc) && !std::exchange(reply.begun, true)) {
    client.begin(id, reply.head());
  }
  if (!output.empty() && !client.send_data(id, output)) {
    return true;
  }
  if (!answers || reply.has_lines()) {
    return false;
  }
  if (reply.grpc) {
    client.send_fields(id, {{"grpc-status", "0"}}, true);
  } else {
    client.send_data(id, "", true);
  }
  return true;
}

void serve_http2(Connection connection, const Recorder& recorder) {
  Http2 client(std::move(connection), Http2::Role::server,
               {{NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1}});
  std::map<StreamId, SoakReply> replies;
  while (client.read_until([&] { return client.connection().silent_for(0s); })) {
    while (client.has_stream_to_accept()) {
      const StreamId id = client.accept();
      replies.try_emplace(id, client.read_request_head(id), recorder);
    }
    // Sending may read frames too, so no wait is longer than this.
    Instant next = now() + 50ms;
    for (auto entry = replies.begin(); entry != replies.end();) {
      auto& [id, reply] = *entry;
      if (advance_stream(client, id, reply)) {
        entry = replies.erase(entry);
        continue;
      }
      if (client.stream(id).ended) {
        next = std::min(next, reply.due());
      }
      ++entry;
    }
    static_cast<void>(client.connection().silent_for(std::max<Duration>(next - now(), 1ms)));
  }
}

}  // namespace

void serve(Connection& client, const Recorder& recorder, Activity& /*activity*/,
           Instant /*ready_at*/) {
  const std::string& journal = recorder.path();
  if (client.ends()) {
    return;
  }
  if (journal.ends_with("/api")) {
    serve_http2(std::move(client), recorder);
    return;
  }
  if (journal.ends_with("/vault")) {
    accept_tls(client, journal + ".pem", journal + ".key");
  }
  serve_http1(client, recorder);
}

}  // namespace rouse::conformance
