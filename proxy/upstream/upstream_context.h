#pragma once

#include "activator/gate/gate.h"
#include "certs/keyring.h"
#include "proxy/http/request.h"
#include "proxy/upstream/endpoint_pools.h"

namespace rouse::proxy {

// What one worker's Upstreams share.
class UpstreamContext : NonCopyable {
 public:
  UpstreamContext(Loop& loop, const certs::Keyring& keyring, BlockedBackends& blocked_backends);

  void set_header_bytes(size_t limit) { backends_.header_bytes = limit; }

  [[nodiscard]] Loop& loop() const { return backends_.connections.loop(); }
  BackendContext& backends() { return backends_; }
  EndpointPools& pools_of(const activator::Gate& gate, activator::Backend& backend);
  StreamPtr open_tunnel(const ClientInfo& client, const activator::Gate& gate,
                        const activator::Backend& backend, StreamHandler& handler);
  void warn_of_rationing(const Request& request, const activator::Gate& gate);

  // When a request that had to wait for room among the connections last got it.
  Instant room_found_at;

 private:
  Dialer dialer_for(const activator::Gate& gate, const activator::Backend& backend);

  const certs::Keyring& keyring_;
  BackendContext backends_;
  Throttle warnings_{5s};
};

}  // namespace rouse::proxy
