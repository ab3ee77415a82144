#pragma once

#include <memory>

#include "activator/gate/balancer.h"
#include "certs/client_tls.h"
#include "config/model.h"
#include "proxy/http/stream.h"
#include "proxy/transport/connection.h"

namespace rouse::proxy {

// All that it takes to make a connection to one backend. The worker owns that connection, since it
// may outlive its pool by the rest of a callback.
struct Dialer {
  Connections& connections;
  Quota& quota;  // For the connections to all backends.
  config::ServiceTimeouts timeouts;
  const size_t& header_bytes;  // A reload may change it.
  SocketAddress address;
  std::shared_ptr<const certs::ClientTls> tls;

  [[nodiscard]] Link dial(Channel::Handler& handler, config::Protocol protocol) const;
};

// What an error before the first byte means for the streams that wait for a connection.
ResetReason reset_reason_of_dialling(const Channel::Error& error);

// One worker's connections to one backend. It outlives the streams that it opens.
class BackendPool : public activator::Backend::Connections {
 public:
  // To see that a connection is still open costs a system call.
  enum class Reuse : uint8_t { never, if_still_open, if_possible };

  virtual StreamPtr open(const Head& request, StreamHandler& handler, Reuse reuse) = 0;
};

}  // namespace rouse::proxy
