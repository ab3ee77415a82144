#include "app/admin/admin.h"

#include <fmt/core.h>

#include "activator/peers/peers.h"
#include "app/admin/dashboard.h"
#include "app/admin/status_json.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

// Whatever is not known to change nothing. Messages between peers are not people's orders.
bool is_order(const proxy::Head& request) {
  return request.method != "GET" && request.method != "HEAD" &&
         request.path() != activator::wire::exchange_path;
}

}  // namespace

// One request. Its answer may come after the client has left.
class Admin::Call final : public DeferredDeletable, public proxy::RequestHandler {
 public:
  Call(Admin& admin, proxy::StreamPtr stream, const SocketAddress& client)
      : admin_(admin), stream_(std::move(stream)), client_(client) {}

 private:
  void on_head(proxy::Head&& head) override {
    request_ = std::move(head);
    if (const std::string_view path = request_.path(); !path.starts_with("/v1/")) {
      if (admin_.superseded_ && path != "/healthz" && path != "/readyz") {
        send_to_successor();
      } else {
        answer();
      }
      return;
    }
    // Even after an upgrade: a caller that signs follows a redirection only if that is signed too.
    AdminAccess::Verdict verdict = admin_.access_.check(request_, admin_.control_.now());
    signature_ = std::move(verdict.signature);
    if (verdict.refusal) {
      refuse(std::move(*verdict.refusal));
    } else if (request_.path() != activator::wire::exchange_path) {
      answering_ = true;  // No other body is of any use.
      admin_.identify(request_, client_, [this](const Requester& found) { on_identified(found); });
    }
  }

  void refuse(proxy::LocalResponse refusal) {
    // Whoever signs an order has first sent it bare, to be given a challenge.
    if (is_order(request_) &&
        (refusal.status != 401 || request_.fields.find(proxy::FieldKind::authorization))) {
      admin_.orders_.note_refused(request_, client_.ip.text(), admin_.control_.now());
    }
    finish(std::move(refusal));
  }

  void on_identified(const Requester& requester) {
    if (admin_.superseded_) {
      send_to_successor();
    } else if (auto refusal = admin_.admit(request_, requester)) {
      finish(std::move(*refusal));
    } else {
      answer(requester);
    }
  }

  void send_to_successor() {
    proxy::LocalResponse again{.status = 307};  // Its next connection leads to the new process.
    again.fields.add("Location", request_.target);
    finish(std::move(again));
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

  void answer(const Requester& requester = {}) {
    answering_ = true;
    if (request_.path() == "/metrics" && !admin_.stopped_ &&
        (request_.method == "GET" || request_.method == "HEAD")) {
      scrape_.emplace(admin_.exporter_, std::move(stream_), request_,
                      [this] { admin_.calls_.retire(*this); });
      return;
    }
    admin_.answer(request_, requester, client_.ip, body_, [this](proxy::LocalResponse response) {
      const bool broken_off_by_upgrade = response.status == 409 && admin_.superseded_;
      broken_off_by_upgrade ? send_to_successor() : finish(std::move(response));
    });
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
  SocketAddress client_;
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
      calls_(control) {
  activator.viewer().show_refused_reload([this] { return reloads().standing; });
}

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
  return calls_.add(*this, std::move(stream),
                    SocketAddress{.ip = client_info.ip, .port = client_info.port});
}

void Admin::identify(const proxy::Head& request, const SocketAddress& client,
                     const LocalUsers::Callback& callback) {
  const bool has_token = access_.has_token();
  // With the token, only the log wants to know.
  const auto user =
      has_token && !is_order(request) ? std::nullopt : access_.user_of(request, client);
  if (user) {
    users_.look_up(*user, [has_token, callback](const Requester& found) {
      callback({.name = found.name + (has_token ? ", with the token" : ""),
                .is_operator = has_token || found.is_operator});
    });
  } else if (has_token) {
    callback({.name = client.ip.text() + ", with the token", .is_operator = true});
  } else {
    callback({.name = "someone behind a proxy, or whom the kernel does not name"});
  }
}

std::optional<proxy::LocalResponse> Admin::admit(const proxy::Head& request,
                                                 const Requester& requester) {
  const bool order = is_order(request);
  if (order && requester.is_operator) {
    OrderLog::note_admitted(request, requester.name);
  } else if (order) {
    orders_.note_refused(request, requester.name, control_.now());
  }
  if (requester.is_operator || !(order || ServiceApi::asks_for_output(request.path()))) {
    return std::nullopt;
  }
  return json_error(
      403, fmt::format("without admin.token_file, only root and rouse's own user or group may {}; "
                       "you are {}",
                       order ? "give orders" : "read a backend's output", requester.name));
}

void Admin::answer(const proxy::Head& request, const Requester& requester, const Ip& client,
                   std::string_view body, const Reply& reply) {
  const std::string_view path = request.path();
  // One service can be shown without the workers, so `rouse why` tells what an exit waits for.
  const bool asks_why = request.method == "GET" && path.starts_with("/v1/services/");
  if (path == activator::wire::exchange_path && request.method == "POST") {
    answer_peer(body, reply);
  } else if ((path == "/v1/reload" || path == "/v1/upgrade") && !stopped_) {
    const auto& obey = path == "/v1/reload" ? reload_ : upgrade_;
    request.method == "POST" ? obey(reply) : reply(json_wrong_method("POST"));
  } else if ((!stopped_ || asks_why) && ServiceApi::serves(path)) {
    services_.answer(request, client, requester, reply);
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
  } else if (path == "/v1/gateways") {
    reply(json_gateways(gateways_()));
  } else if (auto file = dashboard_file(path)) {
    reply(std::move(*file));
  } else {
    reply(json_error(404,
                     "the paths are /, /healthz, /readyz, /metrics, /v1/certificates, "
                     "/v1/gateways, /v1/services, /v1/services/NAME, /v1/reload and /v1/upgrade"));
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
