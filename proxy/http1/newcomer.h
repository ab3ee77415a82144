#pragma once

#include "base/event/clock.h"
#include "proxy/transport/blocked_backends.h"

namespace rouse::proxy::http1 {

// A new connection that its backend has not yet been seen to take. Once it is overdue, it stands in
// that backend's line of BlockedBackends.
class Newcomer : NonCopyable {
 public:
  Newcomer(Clock& clock, BlockedBackends& backends, BlockedBackends::Line& line,
           Duration overdue_after);
  ~Newcomer();

 private:
  void on_overdue();

  BlockedBackends& backends_;
  BlockedBackends::Line& line_;
  Timer timer_;
  size_t times_joined_ = 0;
};

}  // namespace rouse::proxy::http1
