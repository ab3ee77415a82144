#pragma once

#include "activator/balancer.h"
#include "base/loop.h"
#include "base/roster.h"
#include "proxy/stream.h"

namespace rouse::proxy {

// A connection to a backend, in any protocol. Its worker owns it, since it may outlive its pool by
// the rest of a callback.
class BackendConnection : public RosterMember {
 public:
  virtual ~BackendConnection() = default;
};

// One worker's connections to one backend. It outlives the streams that it opens.
class BackendPool : public activator::Backend::Connections {
 public:
  // `fresh` rules out a connection that has been used before.
  virtual StreamPtr open(StreamHandler& handler, bool fresh) = 0;
};

// What every pool of a worker needs.
struct PoolContext {
  Loop& loop;
  Roster<BackendConnection>& connections;
  size_t header_bytes;
};

}  // namespace rouse::proxy
