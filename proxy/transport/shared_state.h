#pragma once

#include <atomic>
#include <cstdint>

#include "base/event/broadcast.h"
#include "base/quota.h"
#include "base/time/throttle.h"
#include "proxy/transport/blocked_backends.h"
#include "proxy/transport/buffer_limit.h"
#include "proxy/transport/cut_log.h"
#include "proxy/transport/scan_room.h"
#include "proxy/transport/tenant_lookups.h"

namespace rouse::proxy {

// What all workers have together. A request on connections that are open writes to none of it.
struct SharedState {
  Quota client_connections{0};
  Quota backend_connections{0};
  Quota read_ahead{0};  // Bytes of bodies that are read before a wake, for max_body.
  ScanRoom scan_room;
  BufferLimit buffers;
  BlockedBackends blocked_backends;
  CutLog cuts;
  TenantLookups tenant_lookups;
  std::atomic<uint16_t> admin_port = 0;

  // What is in the way of one worker may all be another's.
  Broadcast on_crowded;  // Clients wait for a connection.
  Throttle crowded_alarms{1s};
  Broadcast on_buffers_full;
};

}  // namespace rouse::proxy
