#include "conformance/support/harness/pairs.h"

#include <fmt/core.h>

#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/tls.h"

namespace rouse::conformance {
namespace {

class Http1Party final : public Party {
 public:
  explicit Http1Party(Connection connection) : connection_(std::move(connection)) {}

  void send(const Request& request) override { connection_.send(request); }
  void send(const Response& response) override { connection_.send(response); }
  void begin(const Request& request) override { send_head(request); }
  void begin(const Response& response) override { send_head(response); }
  void send_piece(std::string_view data) override {
    connection_.send(chunked_ ? chunk(data) : std::string(data));
  }
  void finish() override { send_piece(""); }
  void cancel() override { connection_.reset(); }

  Request read_request() override { return connection_.read_request(); }
  Response read_response(std::string_view method) override {
    return connection_.read_response(method);
  }
  Request read_request_head() override { return connection_.read_request_head(); }
  Response read_response_head() override { return connection_.read_response_head(); }
  std::string read_piece() override { return connection_.read_piece(); }
  bool complete() override { return connection_.complete(); }
  bool is_cancelled() override { return connection_.ends(); }

  Connection& connection() override { return connection_; }

 private:
  template <typename Message>
  void send_head(Message message) {
    chunked_ = !message.headers.has("Content-Length");
    if (chunked_) {
      message.headers.push_back({"Transfer-Encoding", "chunked"});
    }
    const std::string whole = to_http1(message);
    connection_.send(whole.substr(0, whole.find("\r\n\r\n") + 4));
  }

  Connection connection_;
  bool chunked_ = false;
};

class Http2Party final : public Party {
 public:
  Http2Party(Connection connection, Http2::Role role) : session_(std::move(connection), role) {}

  void send(const Request& request) override { id_ = session_.send(request); }
  void send(const Response& response) override { session_.send(id_, response); }
  void begin(const Request& request) override { id_ = session_.begin(request); }
  void begin(const Response& response) override { session_.begin(id_, response); }
  void send_piece(std::string_view data) override { session_.send_data(id_, data); }
  void finish() override { session_.send_data(id_, "", true); }
  void cancel() override { session_.reset(id_); }

  Request read_request() override { return session_.read_request(id_ = session_.accept()); }
  Response read_response(std::string_view /*method*/) override {
    return session_.read_response(id_);
  }
  Request read_request_head() override {
    return session_.read_request_head(id_ = session_.accept());
  }
  Response read_response_head() override { return session_.read_response_head(id_); }
  std::string read_piece() override { return session_.read_piece(id_); }
  bool complete() override { return session_.stream(id_).ended; }
  bool is_cancelled() override {
    return session_.await_error(id_).value_or(NGHTTP2_NO_ERROR) != NGHTTP2_NO_ERROR;
  }

  Connection& connection() override { return session_.connection(); }

 private:
  Http2 session_;
  StreamId id_ = 0;
};

std::unique_ptr<Party> make_party(Connection connection, bool http2, Http2::Role role) {
  if (http2) {
    return std::make_unique<Http2Party>(std::move(connection), role);
  }
  return std::make_unique<Http1Party>(std::move(connection));
}

}  // namespace

std::vector<ProtocolPair> ProtocolPair::all() {
  std::vector<ProtocolPair> pairs;
  for (const bool tls : {false, true}) {
    for (const bool client : {false, true}) {
      for (const bool backend : {false, true}) {
        pairs.push_back({.http2_client = client, .http2_backend = backend, .tls = tls});
      }
    }
  }
  return pairs;
}

std::string ProtocolPair::name() const {
  return fmt::format("Http{}ToHttp{}{}", http2_client ? 2 : 1, http2_backend ? 2 : 1,
                     tls ? "OverTls" : "");
}

std::string Wiring::settings() const {
  return fmt::format(
      "listeners: [{{address: '127.0.0.1:0', {}}}]\n"
      "defaults: {{protocol: http{}, timeouts: {{connect: 1m, backend_keepalive: 1m}}, {}}}\n",
      pair_.tls ? certificates_.listener() : "", pair_.http2_backend ? 2 : 1,
      pair_.tls ? "tls: {ca: '" + certificates_.cert("ca") + "'}" : "");
}

std::unique_ptr<Party> Wiring::connect(const Rouse& rouse) const {
  Connection connection = rouse.connect();
  if (pair_.tls) {
    start_tls(connection, certificates_, {.protocol = pair_.http2_client ? "h2" : "http/1.1"});
  }
  return make_party(std::move(connection), pair_.http2_client, Http2::Role::client);
}

std::unique_ptr<Party> Wiring::accept(ScriptedBackend& backend) const {
  Connection connection = backend.accept();
  if (pair_.tls) {
    accept_tls(connection, certificates_);
  }
  return make_party(std::move(connection), pair_.http2_backend, Http2::Role::server);
}

}  // namespace rouse::conformance
