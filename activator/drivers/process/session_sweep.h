#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "activator/drivers/process/termination.h"
#include "base/event/background.h"
#include "base/process/process_table.h"
#include "base/time/backoff.h"

namespace rouse::activator {

// Stops a command whose supervisor was killed, as that would have. Its processes can then be told
// only by their session.
class SessionSweep : NonCopyable {
 public:
  // `on_empty` is called once, from the loop, and may destroy this.
  SessionSweep(Loop& loop, pid_t session, pid_t command, Duration stop_timeout, int stop_signal,
               std::function<void()> on_empty);

 private:
  void scan();
  void sweep(const ProcessTable& table);

  Loop& loop_;
  pid_t session_;
  StopSchedule schedule_;
  int stop_signal_;
  std::function<void()> on_empty_;
  Termination termination_;
  Backoff pauses_{20ms, 250ms};
  std::optional<Background<ProcessTable>> scan_;
  Timer next_scan_{loop_, [this] { scan(); }};
};

}  // namespace rouse::activator
