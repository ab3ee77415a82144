#include "proxy/forwarder.h"

#include "proxy/http1/backend_connection.h"

namespace rouse::proxy {

Forwarder::Forwarder(Loop& loop, const config::Config& config, AccessLog& access_log)
    : loop_(loop),
      config_(config),
      access_log_(access_log),
      backend_connections_(loop),
      exchanges_(loop) {}

RequestHandler& Forwarder::accept(StreamPtr stream, const Peer& peer) {
  return exchanges_.add(*this, std::move(stream), peer);
}

void Forwarder::expire_all() {
  exchanges_.for_each([](Exchange& exchange) { exchange.expire(); });
}

activator::Gate* Forwarder::route(std::string_view authority, std::string_view path) const {
  const auto service = routing_.table->find(authority, path);
  return service ? routing_.gates[*service] : nullptr;
}

BackendPool& Forwarder::pool_of(activator::Backend& backend, const config::Service& service) {
  auto& pool = backend.connections();
  if (!pool) {
    const PoolContext context{.loop = loop_,
                              .connections = backend_connections_,
                              .header_bytes = config_.limits.header_bytes};
    pool = std::make_unique<http1::Pool>(context, service, backend.address());
  }
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-static-cast-downcast): nothing else puts one there.
  return static_cast<BackendPool&>(*pool);
}

// A backend that fails one request tends to fail them all, so only one a second is told of.
void Forwarder::report_backend_error(const config::Service& service, const Head& request,
                                     std::string_view cause) {
  if (loop_.now() >= next_warning_) {
    next_warning_ = loop_.now() + 1s;
    Log(service.name)
        .warn("the backend failed {} {}: {}", std::string_view(request.method),
              request.path().substr(0, 256), cause);
  }
}

}  // namespace rouse::proxy
