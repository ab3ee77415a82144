#include "conformance/soak/client.h"

#include <algorithm>
#include <array>
#include <functional>
#include <random>
#include <stdexcept>

#include "conformance/soak/wire.h"
#include "conformance/support/harness/harness.h"
#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/tls.h"

namespace rouse::conformance {
namespace {

// A call may be held for as long as the API server is away and Kubernetes then backs off.
constexpr Duration longest_hold = 4min;

enum class Talk : uint8_t { http, grpc, websocket, tcp, passthrough };

struct Way {
  const char* name;
  const char* service;
  const char* host;
  Talk talk;
  bool http2;  // On the client's side.
  Door door = Door::listeners;
  bool guarded = false;
};

constexpr std::array ways{
    Way{"HTTP/1.1 to HTTP/1.1", "web", "web.test", Talk::http, false},
    Way{"HTTP/1.1 to HTTP/2", "api", "api.test", Talk::http, false},
    Way{"HTTP/2 to HTTP/1.1", "web", "web.test", Talk::http, true},
    Way{"HTTP/2 to HTTP/2", "api", "api.test", Talk::http, true},
    Way{"HTTP to a TLS backend", "vault", "sealed.test", Talk::http, true},
    Way{"gRPC", "api", "api.test", Talk::grpc, true},
    Way{"WebSocket", "web", "web.test", Talk::websocket, false},
    Way{"WebSocket", "api", "api.test", Talk::websocket, false},
    Way{"WebSocket", "web", "web.test", Talk::websocket, true},
    Way{"WebSocket", "api", "api.test", Talk::websocket, true},
    Way{"TCP", "db", "db.test", Talk::tcp, false},
    Way{"TLS passthrough", "vault", "vault.test", Talk::passthrough, false},
    Way{"with a password", "web", "basic.test", Talk::http, false, Door::listeners, true},
    Way{"with a key", "api", "keys.test", Talk::http, true, Door::listeners, true},
    Way{"through forward auth", "web", "login.test", Talk::http, true, Door::listeners, true},
    Way{"HTTP to an intercepted Service", "web", "web.test", Talk::http, false, Door::intercepted},
    Way{"TCP to an intercepted Service", "db", "db.test", Talk::tcp, false, Door::intercepted},
    Way{"HTTP through a Gateway", "web", "web.test", Talk::http, false, Door::gateway},
    Way{"gRPC through a Gateway", "api", "api.test", Talk::grpc, true, Door::gateway},
    Way{"TCP through a Gateway", "db", "db.test", Talk::tcp, false, Door::gateway},
};

// The numbers are the most that is drawn.
struct Shape {
  const char* name;
  size_t upload = 0;
  size_t lines = 0;
  size_t line_size = 0;
  size_t pause_ms = 0;
  bool abandoned = false;
  bool refused = false;
};

constexpr Shape short_get{"short", 0, 1, 100, 40};
constexpr Shape short_post{"short", 2000, 1, 100, 40};
constexpr std::array shapes{
    short_get,  short_post, Shape{"upload", 400'000, 1, 100, 0},
    short_get,  short_post, Shape{"streamed response", 0, 10, 40'000, 80},
    short_get,  short_post, Shape{"abandoned by its client", 0, 5, 100, 40, true},
    short_post,
};
constexpr Shape intrusion{.name = "refused for wrong credentials", .refused = true};
constexpr const char* over_tls = "over TLS";

// HTTP/2 has promised that nothing was done with the stream, so a client must send it again.
struct NotProcessed : std::exception {};

void require_of_answer(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::runtime_error(otherwise);
  }
}

class SoakClient {
 public:
  SoakClient(const Way& way, const Addresses& addresses, const Certificates& certificates,
             uint32_t seed)
      : way_(way), addresses_(addresses), certificates_(certificates), random_(seed) {}

  void run(Ledger& ledger, const std::stop_token& stop) {
    for (size_t turn = random_(); !stop.stop_requested(); ++turn) {
      const Shape& shape =
          way_.guarded && turn % 3 == 0 ? intrusion : shapes.at(turn % shapes.size());
      if (draw(8) == 1 || !is_reusable()) {
        hang_up();
        secure_ = !is_tunnel() && way_.door != Door::intercepted && draw(2) == 1;
      }
      if (const auto id = ledger.begin(call_of(shape))) {
        ledger.end(*id, failure_of(*id, shape));
        idle_since_ = now();
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(draw(100)));
    }
  }

 private:
  // From 1 to `most`, or 0 if that is.
  size_t draw(size_t most) { return most == 0 ? 0 : 1 + random_() % most; }

  [[nodiscard]] bool is_tunnel() const {
    return way_.talk == Talk::tcp || way_.talk == Talk::passthrough;
  }
  [[nodiscard]] bool is_chat() const {
    return way_.talk == Talk::grpc || way_.talk == Talk::websocket;
  }

  [[nodiscard]] Ledger::Call call_of(const Shape& shape) const {
    if (shape.refused) {
      return {.service = way_.service, .kinds = {shape.name}, .refused = true};
    }
    Ledger::Call call{.service = way_.service,
                      .kinds = {way_.name},
                      .repeatable = way_.talk == Talk::websocket ||
                                    (way_.talk == Talk::http && shape.upload == 0)};
    if (!is_chat()) {
      call.kinds.emplace_back(shape.name);
    }
    if (secure_) {
      call.kinds.emplace_back(over_tls);
    }
    return call;
  }

  // In HTTP/1.1 a request and the close of an idle connection can cross, whatever a server does.
  // So this leaves a connection well before a draining rouse would, and looks for a close that came
  // while its thread was kept waiting.
  [[nodiscard]] bool is_reusable() {
    if (http2_) {
      return !http2_->goaway();
    }
    return http1_ && now() - idle_since_ < 150ms && http1_->silent_for(0s);
  }

  void hang_up() {
    http1_.reset();
    http2_.reset();
  }

  // Takes in what has come meanwhile, and connects if that leaves it without a connection.
  void ensure_connection() {
    if (http2_ && !http2_->read_until([&] { return http2_->connection().silent_for(0s); })) {
      hang_up();
    }
    if (is_reusable()) {
      return;
    }
    hang_up();
    const bool tls = secure_ || way_.talk == Talk::passthrough;
    const SocketAddress& plain = way_.talk == Talk::tcp ? addresses_.tcp : addresses_.http;
    Connection connection = connect_to(tls ? addresses_.https : plain, {}, longest_hold);
    if (tls) {
      const TlsOffer offer{.server_name = way_.host, .protocol = way_.http2 ? "h2" : "http/1.1"};
      const std::string name = start_tls(connection, certificates_, offer).certificate;
      require_of_answer(name == (secure_ ? "front" : "vault"), "the certificate is " + name);
    }
    if (way_.http2) {
      // Extended CONNECT must wait for rouse's settings.
      http2_.emplace(std::move(connection)).ping();
    } else {
      http1_ = std::move(connection);
    }
  }

  std::optional<std::string> failure_of(const std::string& id, const Shape& shape) {
    for (int tries = 0; tries < 3; ++tries) {
      try {
        if (is_chat()) {
          chat(id);
        } else {
          exchange(id, shape);
        }
        return std::nullopt;
      } catch (const NotProcessed&) {
        hang_up();
      } catch (const std::exception& error) {
        hang_up();
        return error.what();
      }
    }
    return "three connections in a row left it out of their GOAWAY";
  }

  void exchange(const std::string& id, const Shape& shape) {
    const size_t lines = shape.lines / 2 + draw(shape.lines - shape.lines / 2);
    const size_t line_size = draw(shape.line_size);
    Request request{.headers = {{"Host", way_.host},
                                {"X-Id", id},
                                {"X-Lines", std::to_string(lines)},
                                {"X-Size", std::to_string(line_size)},
                                {"X-Pause", std::to_string(draw(shape.pause_ms))}}};
    request.target += id;
    if (way_.guarded) {
      request.headers.push_back(
          {"Authorization", shape.refused ? "Basic c29hazp3cm9uZw==" : soak_credentials});
    }
    if (shape.upload > 0) {
      request.method = "POST";
      request.body = id + pattern(draw(shape.upload));
      if (!way_.http2 && draw(2) == 1) {
        request.headers.push_back({"Transfer-Encoding", "chunked"});
      }
    }
    const Digest body = Digest::of(request.body);

    ensure_connection();
    send(request);
    if (shape.refused) {
      read_head(id, 401);
      hang_up();
      return;
    }
    if (is_tunnel() && !shape.abandoned) {
      http1_->half_close();
    }
    const Response head = read_head(id, 200);
    for (size_t index = 0; index < lines; ++index) {
      expect_next(reply_line(id, body, index, line_size));
      if (shape.abandoned) {
        abandon();
        return;
      }
    }
    expect_end();
    if (is_tunnel() || head.headers.get("Connection") == "close") {
      hang_up();
    }
  }

  void chat(const std::string& id) {
    const bool grpc = way_.talk == Talk::grpc;
    ensure_connection();
    if (grpc) {
      open_stream(id, "POST", {{"content-type", "application/grpc"}, {"te", "trailers"}});
    } else if (http2_) {
      open_stream(id, "CONNECT", {{":protocol", "websocket"}, {"sec-websocket-version", "13"}});
    } else {
      upgrade(id);
    }
    for (size_t left = draw(10); left > 0; --left) {
      const std::string text = fmt::format("{} {} {}", id, left, pattern(draw(grpc ? 20'000 : 90)));
      if (grpc) {
        const std::string message = '\0' + big_endian(static_cast<uint32_t>(text.size())) + text;
        http2_->send_data(stream_, message);
        expect_next(message);
      } else {
        send_websocket_message(text);
        expect_next(websocket_frame(text));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(draw(60)));
    }
    if (!http2_) {
      hang_up();
      return;
    }
    http2_->send_data(stream_, "", true);
    expect_end();
    require_of_answer(!grpc || http2_->stream(stream_).trailers.get("grpc-status") == "0",
                      "the gRPC status is not OK");
  }

  void open_stream(const std::string& id, const std::string& method, const Fields& more) {
    Fields fields = to_http2(Request{.method = method, .target = "/" + id});
    std::ranges::find(fields, ":authority", &Field::name)->value = way_.host;
    fields.insert(fields.end(), more.begin(), more.end());
    fields.push_back({"x-id", id});
    stream_ = http2_->open(fields, false);
    read_head(id, 200);
  }

  // The key and its answer are the example of RFC 6455.
  void upgrade(const std::string& id) {
    send({.target = "/" + id,
          .headers = {{"Host", way_.host},
                      {"X-Id", id},
                      {"Connection", "Upgrade"},
                      {"Upgrade", "websocket"},
                      {"Sec-WebSocket-Version", "13"},
                      {"Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ=="}}});
    require_of_answer(
        read_head(id, 101).headers.get("Sec-WebSocket-Accept") == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=",
        "the handshake's answer is wrong");
  }

  void send_websocket_message(const std::string& text) {
    const std::string key = big_endian(static_cast<uint32_t>(random_()));
    std::string frame = websocket_frame(websocket_masked(text, key)).insert(2, key);
    frame[1] = static_cast<char>(frame[1] | 0x80);
    if (http2_) {
      http2_->send_data(stream_, frame);
    } else {
      http1_->send(frame);
    }
  }

  void send(const Request& request) {
    if (http2_) {
      stream_ = http2_->send(request);
    } else {
      http1_->send(request);
    }
  }

  Response read_head(const std::string& id, int status) {
    unread_.clear();
    const Response head =
        http2_ ? http2_->read_response_head(stream_) : http1_->read_response_head();
    if (head.status == 0 && http2_->goaway() && http2_->goaway()->last < stream_) {
      throw NotProcessed();
    }
    require_of_answer(
        head.status == status && (status == 401 || head.headers.get("X-Id") == id),
        fmt::format("the answer is {} {}", verdict(head), testing::PrintToString(head.headers)));
    return head;
  }

  std::string read_piece() {
    if (http2_) {
      return http2_->read_piece(stream_);
    }
    return is_chat() ? http1_->read_some() : http1_->read_piece();
  }

  void expect_next(const std::string& bytes) {
    while (unread_.size() < bytes.size()) {
      const std::string piece = read_piece();
      require_of_answer(!piece.empty(), "the answer was cut");
      unread_ += piece;
    }
    require_of_answer(unread_.starts_with(bytes), "the answer is wrong: " + unread_.substr(0, 80));
    unread_.erase(0, bytes.size());
  }

  void expect_end() {
    require_of_answer(unread_.empty() && read_piece().empty(), "the answer is too long");
    require_of_answer(http2_ ? http2_->stream(stream_).ended : http1_->complete(),
                      "the answer did not end");
  }

  void abandon() {
    if (http2_) {
      http2_->reset(stream_);
    } else {
      hang_up();
    }
  }

  const Way& way_;
  Addresses addresses_;
  const Certificates& certificates_;
  std::mt19937 random_;
  bool secure_ = false;  // Whether it speaks TLS with rouse itself.
  std::optional<Connection> http1_;
  std::optional<Http2> http2_;
  StreamId stream_ = 0;
  std::string unread_;
  Instant idle_since_;
};

}  // namespace

std::vector<std::jthread> start_clients(const Doors& doors, const Certificates& certificates,
                                        Ledger& ledger, uint32_t seed) {
  std::vector<std::jthread> threads;
  threads.reserve(ways.size());
  for (const Way& way : ways) {
    if (!doors.contains(way.door)) {
      continue;
    }
    threads.emplace_back([&way, addresses = doors.at(way.door), &certificates, &ledger,
                          own = ++seed](const std::stop_token& stop) {
      SoakClient(way, addresses, certificates, own).run(ledger, stop);
    });
  }
  return threads;
}

std::vector<std::string> kinds_of_call(const Doors& doors) {
  std::vector<std::string> kinds;
  const auto add = [&kinds](const std::string& kind) {
    if (std::ranges::count(kinds, kind) == 0) {
      kinds.push_back(kind);
    }
  };
  for (const Way& way : ways) {
    if (doors.contains(way.door)) {
      add(way.name);
    }
  }
  std::ranges::for_each(shapes, add, &Shape::name);
  add(intrusion.name);
  add(over_tls);
  return kinds;
}

}  // namespace rouse::conformance
