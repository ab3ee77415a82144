#include "app/admin.h"

#include <algorithm>

#include "app/status_json.h"
#include "base/url_path.h"

namespace rouse::app {

// One request. Its body is ignored, and its answer may come after the client has left.
class Admin::Call final : public RosterMember, public proxy::RequestHandler {
 public:
  Call(Admin& admin, proxy::StreamPtr stream) : admin_(admin), stream_(std::move(stream)) {}
  virtual ~Call() = default;

 private:
  void on_head(proxy::Head&& head) override {
    request_ = std::move(head);
    admin_.answer(request_, [this](proxy::LocalResponse response) {
      send(std::move(response));
      admin_.calls_.retire(*this);
    });
  }

  void on_invalid(unsigned status, std::string_view cause) override {
    send(json_error(status, cause));
    if (request_.method.empty()) {
      admin_.calls_.retire(*this);
    }
  }

  void on_lost(proxy::Loss /*loss*/, std::string_view /*cause*/) override { stream_.reset(); }
  void on_data(std::string_view /*data*/) override {}
  void on_end(proxy::Fields&& /*trailers*/) override {}
  void on_drained() override {}
  void on_hangup() override {}

  void send(proxy::LocalResponse response) {
    if (const proxy::StreamPtr stream = std::move(stream_)) {
      respond(*stream, request_, std::move(response));
    }
  }

  Admin& admin_;
  proxy::StreamPtr stream_;
  proxy::Head request_;
};

Admin::Admin(Loop& control, const config::Config& config, size_t max_connections,
             activator::Activator& activator, const std::atomic<bool>& ready)
    : activator_(activator),
      ready_(ready),
      access_(config.admin),
      connections_(max_connections),
      server_(control, config, connections_, *this),
      calls_(control) {}

Admin::~Admin() = default;

void Admin::listen(Descriptor socket, const SocketAddress& address) {
  access_.set_address(address.ip);
  server_.listen(std::move(socket), {.settings = &plain_listener_});
}

proxy::RequestHandler& Admin::accept(proxy::StreamPtr stream, const proxy::Peer& /*peer*/) {
  return calls_.add(*this, std::move(stream));
}

void Admin::answer(const proxy::Head& request, const Reply& reply) {
  constexpr std::string_view one_service = "/v1/services/";
  const std::string_view path = request.path();
  auto refusal = path.starts_with("/v1/") ? access_.refusal(request) : std::nullopt;
  if (refusal) {
    reply(std::move(*refusal));
  } else if (request.method != "GET" && request.method != "HEAD") {
    auto response = json_error(405, "only GET and HEAD are served");
    response.fields.add("Allow", "GET, HEAD");
    reply(std::move(response));
  } else if (path == "/healthz") {
    reply({.body = "ok\n"});
  } else if (path == "/readyz") {
    reply(readiness());
  } else if (stopped_) {
    reply(json_error(503, "rouse is exiting"));
  } else if (path == "/v1/services") {
    list_services(reply);
  } else if (path.starts_with(one_service)) {
    show_service(percent_decode(path.substr(one_service.size())), reply);
  } else {
    reply(json_error(404, "the paths are /healthz, /readyz, /v1/services and /v1/services/NAME"));
  }
}

proxy::LocalResponse Admin::readiness() const {
  if (ready_) {
    return {.body = "ok\n"};
  }
  return {.status = 503,
          .body = activator_.synced() ? "shutting down\n" : "waiting for the first lists\n"};
}

void Admin::list_services(const Reply& reply) {
  const size_t count = activator_.services().size();
  if (count == 0) {
    reply(json_services({}));
  }
  // Every mailbox keeps its order, so the answers come in the order of the services.
  const auto statuses = std::make_shared<std::vector<activator::Status>>();
  for (const auto& service : activator_.services()) {
    service->inspect([statuses, count, reply](activator::Status status) {
      statuses->push_back(std::move(status));
      if (statuses->size() == count) {
        reply(json_services(*statuses));
      }
    });
  }
}

void Admin::show_service(std::string_view name, const Reply& reply) {
  const auto& services = activator_.services();
  const auto service =
      std::ranges::find_if(services, [name](const auto& s) { return s->settings().name == name; });
  if (service == services.end()) {
    reply(json_error(404, fmt::format("no service is called {}", name)));
    return;
  }
  (*service)->inspect([reply](const activator::Status& status) { reply(json_service(status)); });
}

}  // namespace rouse::app
