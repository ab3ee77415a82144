#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/process/process_table.h"
#include "base/time/time.h"

namespace rouse::activator {

struct StopSchedule {
  StopSchedule(Instant began, Duration timeout)
      : half_time(after(began, timeout == never ? never : timeout / 2)),
        full_time(after(began, timeout)) {}

  Instant half_time;  // No process is left to its parent any longer.
  Instant full_time;  // SIGKILL.
};

// Decides when each process of a stopping command gets its stop signal. A parent such as PostgreSQL
// has its workers save, in an order of its own, so a process is left to its parent while that
// lives. But the parent may be a wrapper that passes nothing on, so that lasts only until half of
// the timeout.
class Termination {
 public:
  explicit Termination(pid_t command) : command_(command) {}

  // Those of `processes` that must be signalled now. It is all that is left of the command, in any
  // order. None is named twice, since many servers take a second signal as an order to skip their
  // clean-up.
  [[nodiscard]] std::vector<pid_t> due(const std::vector<ProcessEntry>& processes,
                                       bool half_time_passed, int signal = SIGTERM);

 private:
  using Identity = std::pair<pid_t, uint64_t>;

  static Identity identity(const ProcessEntry& process) { return {process.pid, process.started}; }

  pid_t command_;
  // Those of the first call. A later one is its parent's clean-up, and is left to it.
  std::optional<std::set<Identity>> at_first_;
  std::set<Identity> signalled_;
  std::set<Identity> deaf_;  // They will neither end on the signal nor pass it on.
};

// Sends `signal`, and SIGCONT in case they are stopped.
void terminate_processes(const std::vector<pid_t>& processes, int signal);

}  // namespace rouse::activator
