#include "app/admin/admin.h"

#include "activator/peers/peers.h"
#include "app/admin/dashboard.h"
#include "app/admin/status_json.h"
#include "config/model/config.h"

namespace rouse::app {

// One request. Its answer may come after the client has left.
class Admin::Call final : public DeferredDeletable, public proxy::RequestHandler {
 public:
  Call(Admin& admin, proxy::StreamPtr stream, const Ip& client)
      : admin_(admin), stream_(std::move(stream)), client_(client) {}
  virtual ~Call() = default;

 private:
  void on_head(proxy::Head&& head) override {
    request_ = std::move(head);
    if (admin_.superseded_ && request_.path() != "/healthz" && request_.path() != "/readyz") {
      proxy::LocalResponse again{.status = 307};  // Its next connection leads to the new process.
      again.fields.add("Location", request_.target);
      finish(std::move(again));
      return;
    }
    AdminAccess::Verdict verdict;
    if (request_.path().starts_with("/v1/")) {
      verdict = admin_.access_.check(request_, admin_.control_.now());
    }
    signature_ = std::move(verdict.signature);
    if (verdict.refusal) {
      finish(std::move(*verdict.refusal));
    } else if (request_.path() != activator::wire::exchange_path) {
      answer();  // No other body is of any use.
    }
  }

  void on_data(std::string_view data) override {
    if (!answering_ && body_.append(data).size() > activator::wire::longest_message) {
      finish(json_error(413, "the body is too large"));
    }
  }

  void on_end(proxy::Fields&& /*trailers*/) override {
    if (answering_) {
      return;
    }
    if (signature_ && !signature_->covers(body_)) {
      finish(json_error(400, "the body is not the one that was signed"));
    } else {
      answer();
    }
  }

  void on_invalid(unsigned status, std::string_view cause) override {
    send(json_error(status, cause));
    give_up();
  }

  void on_reset(proxy::ResetReason /*reason*/, std::string_view /*cause*/) override {
    stream_.reset();
    give_up();
  }

  void on_writable() override {
    if (scrape_) {
      scrape_->send_more();
    }
  }

  void on_hangup() override {}

  void answer() {
    answering_ = true;
    if (request_.path() == "/metrics" && !admin_.stopped_ &&
        (request_.method == "GET" || request_.method == "HEAD")) {
      scrape_.emplace(admin_.exporter_, std::move(stream_), request_,
                      [this] { admin_.calls_.retire(*this); });
      return;
    }
    admin_.answer(request_, client_, body_,
                  [this](proxy::LocalResponse response) { finish(std::move(response)); });
  }

  void finish(proxy::LocalResponse response) {
    send(std::move(response));
    admin_.calls_.retire(*this);
  }

  void give_up() {
    if (scrape_) {
      scrape_->end();
    } else if (!answering_) {
      admin_.calls_.retire(*this);
    }
  }

  void send(proxy::LocalResponse response) {
    if (const proxy::StreamPtr stream = std::move(stream_)) {
      if (signature_) {
        response.body = signature_->sign_answer(response.status, response.body);
        response.content_type = "text/plain; charset=utf-8";
      }
      respond(*stream, request_, std::move(response));
    }
  }

  Admin& admin_;
  proxy::StreamPtr stream_;
  Ip client_;
  proxy::Head request_;
  std::string body_;
  std::optional<activator::Signature> signature_;
  std::optional<Scrape> scrape_;
  bool answering_ = false;
};

Admin::Admin(Loop& control, size_t max_connections, activator::Activator& activator,
             std::list<proxy::Worker>& workers, proxy::SharedState& shared,
             const std::atomic<bool>& ready)
    : control_(control),
      activator_(activator),
      ready_(ready),
      services_(control, activator),
      cuts_(shared.cuts),
      connections_(max_connections),
      exporter_(control, activator, workers, shared),
      calls_(control) {}

Admin::~Admin() = default;

void Admin::configure(std::shared_ptr<const config::Config> config,
                      std::optional<std::string> token) {
  config_ = std::move(config);
  if (server_) {
    server_->configure(config_);
  }
  if (activator_.peers() != nullptr) {
    activator_.peers()->set_token(*token);
  }
  access_.set_token(std::move(token));
}

void Admin::listen(std::shared_ptr<const Descriptor> socket, const SocketAddress& address) {
  access_.set_address(address);
  server_.emplace(control_, config_, proxy::ListenSocket{.socket = std::move(socket)}, connections_,
                  static_cast<Acceptor&>(*this), cuts_);
  // Or anyone could keep the probes out with idle connections.
  server_->when_crowded([this] {
    if (turnovers_.allows(control_.now())) {
      server_->connections().turn_over(proxy::Drain::urgent);
    }
  });
}

void Admin::make_way(std::function<void()> on_drained) {
  superseded_ = true;
  server_->drain(proxy::Drain::urgent, std::move(on_drained));
  shed_timer_.start(4 * proxy::drain_grace);  // What streams for longer would fall silent.
}

proxy::RequestHandler& Admin::accept(proxy::StreamPtr stream, proxy::ClientInfo& client_info) {
  return calls_.add(*this, std::move(stream), client_info.ip);
}

void Admin::answer(const proxy::Head& request, const Ip& client, std::string_view body,
                   const Reply& reply) {
  const std::string_view path = request.path();
  // One service can be shown without the workers, so `rouse why` tells what an exit waits for.
  const bool asks_why = request.method == "GET" && path.starts_with("/v1/services/");
  if (path == activator::wire::exchange_path && request.method == "POST") {
    answer_peer(body, reply);
  } else if (path == "/v1/upgrade" && !stopped_) {
    request.method == "POST" ? upgrade_(reply) : reply(json_wrong_method("POST"));
  } else if ((!stopped_ || asks_why) && ServiceApi::serves(path)) {
    services_.answer(request, client, reply);
  } else if (request.method != "GET" && request.method != "HEAD" && !stopped_) {
    reply(json_wrong_method("GET, HEAD"));
  } else if (path == "/healthz") {
    reply({.body = "ok\n"});
  } else if (path == "/readyz") {
    reply(readiness());
  } else if (stopped_) {
    reply(json_error(503, "rouse is exiting"));
  } else if (path == "/v1/certificates") {
    reply(json_certificates(certificates_()));
  } else if (auto file = dashboard_file(path)) {
    reply(std::move(*file));
  } else {
    reply(json_error(404,
                     "the paths are /, /healthz, /readyz, /metrics, /v1/certificates, "
                     "/v1/services, /v1/services/NAME and /v1/upgrade"));
  }
}

proxy::LocalResponse Admin::readiness() const {
  if (ready_) {
    return {.body = "ok\n"};
  }
  return {.status = 503,
          .body = activator_.synced() ? "shutting down\n" : "waiting for the first lists\n"};
}

void Admin::answer_peer(std::string_view body, const Reply& reply) {
  if (activator_.peers() == nullptr) {
    reply(json_error(404, "cluster.peers is not set"));
    return;
  }
  activator_.peers()->answer(body, [reply](std::optional<std::string> answer) {
    reply(answer
              ? proxy::LocalResponse{.content_type = "application/json", .body = std::move(*answer)}
              : json_error(400, "this is not a peer's next message"));
  });
}

}  // namespace rouse::app
