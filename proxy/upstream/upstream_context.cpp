#include "proxy/upstream/upstream_context.h"

#include "config/model/service.h"
#include "proxy/tcp/tunnel.h"

namespace rouse::proxy {

UpstreamContext::UpstreamContext(Loop& loop, const certs::Keyring& keyring,
                                 BlockedBackends& blocked_backends)
    : keyring_(keyring),
      backends_{.connections = Connections(loop), .blocked_backends = blocked_backends} {
  blocked_backends.on_join.subscribe(loop, [this] {
    for (BackendPool* pool : backends_.pools) {
      pool->unblock();
    }
  });
}

EndpointPools& UpstreamContext::pools_of(const activator::Gate& gate, activator::Backend& backend) {
  auto& pools = backend.connections();
  if (!pools) {
    Dialer dialer = dialer_for(gate, backend);
    dialer.tls = keyring_.service(gate.settings());
    pools = std::make_unique<EndpointPools>(std::move(dialer), backend.protocol());
  }
  return static_cast<EndpointPools&>(*pools);
}

// A tunnel's bytes go as they are, unless rouse has taken them out of the client's TLS.
StreamPtr UpstreamContext::open_tunnel(const ClientInfo& client, const activator::Gate& gate,
                                       const activator::Backend& backend, StreamHandler& handler) {
  Dialer dialer = dialer_for(gate, backend);
  if (client.secure) {
    dialer.tls = keyring_.service(gate.settings());
  }
  return tcp::BackendTunnel::open(dialer, handler);
}

void UpstreamContext::warn_of_rationing(const Request& request, const activator::Gate& gate) {
  if (warnings_.allows(loop().now())) {
    Log(gate.settings().name)
        .warn(
            "requests have to wait, since rouse cannot open a connection: its limit of open files "
            "leaves no more for {}",
            request.connection.text);
  }
}

Dialer UpstreamContext::dialer_for(const activator::Gate& gate, const activator::Backend& backend) {
  return {.context = backends_,
          .quota = gate.backend_connections(),
          .timeouts = gate.settings().timeouts,
          .address = backend.address()};
}

}  // namespace rouse::proxy
