#pragma once

#include <list>
#include <memory>
#include <optional>

#include "certs/client_tls.h"
#include "config/model/backend.h"
#include "config/model/protocol.h"
#include "proxy/http/stream.h"
#include "proxy/transport/blocked_backends.h"
#include "proxy/transport/connection.h"

namespace rouse::proxy {

class BackendPool;

// One worker's side towards all backends. It owns the connections, since one may outlive its pool
// by the rest of a callback.
struct BackendContext {
  Connections connections;
  BlockedBackends& blocked_backends;
  size_t header_bytes = 0;
  std::list<BackendPool*> pools;
};

// All that it takes to make a connection to one backend.
struct Dialer {
  BackendContext& context;
  std::shared_ptr<Quota::Party> quota;  // The service's part of the connections to all backends.
  config::ServiceTimeouts timeouts;
  SocketAddress address;
  std::shared_ptr<const certs::ClientTls> tls;

  // A tunnel has no protocol.
  [[nodiscard]] Link dial(Channel::Handler& handler,
                          std::optional<config::Protocol> protocol) const;
};

// What an error before the first byte means for the streams that wait for a connection.
ResetReason reset_reason_of_dialling(const Channel::Error& error);

// One worker's connections to one backend. It outlives the streams that it opens.
class BackendPool : NonCopyable {
 public:
  // To see that a connection is still open costs a system call.
  enum class Reuse : uint8_t { never, if_still_open, if_possible };

  virtual ~BackendPool() = default;

  virtual StreamPtr open(const Head& request, StreamHandler& handler, Reuse reuse) = 0;
  // Whether a stream can be opened and still leave that part of all connections free for others.
  virtual bool has_room_beside(size_t /*sixteenths*/) { return true; }
  // Closes the idle connections that BlockedBackends asks for.
  virtual void unblock() {}
};

}  // namespace rouse::proxy
