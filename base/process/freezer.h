#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/event/background.h"
#include "base/process/process_table.h"
#include "base/time/backoff.h"

namespace rouse {

// Stops all that descends from a process, with SIGSTOP. A process is signalled only once its parent
// stands still. So no shell sees its job stop, and nothing forks unseen. One that was stopped
// already is left out, and so stays stopped after the thaw.
//
// Only /proc is read off the loop, so no signal follows the Freezer's destruction.
class Freezer : NonCopyable {
 public:
  static constexpr Duration timeout = 5s;

  // Each process is added to `frozen` as it is signalled, for thaw(). `on_end` is called once, from
  // the loop, with a clause if some process still runs. It may destroy this.
  Freezer(Loop& loop, pid_t ancestor, std::vector<pid_t>& frozen,
          std::function<void(std::optional<std::string>)> on_end);

 private:
  struct Scan {
    std::vector<ProcessEntry> running;
    std::vector<pid_t> still;  // Sorted.
  };

  static Scan read(pid_t ancestor);
  void scan();
  void take(Scan found);
  [[nodiscard]] bool stop(const ProcessEntry& process);
  void fail(const ProcessEntry& process, const std::string& reason);

  Loop& loop_;
  pid_t ancestor_;
  std::vector<pid_t>& frozen_;
  std::function<void(std::optional<std::string>)> on_end_;
  Instant deadline_;
  std::optional<std::vector<pid_t>> all_still_;  // If the last scan found none running.
  std::optional<Background<Scan>> scan_;
  Backoff pauses_{100us, 20ms};
  Timer next_scan_{loop_, [this] { scan(); }};
};

// Continues processes that are listed parents first. It begins with the last, so that no parent
// finds a child stopped.
void thaw(const std::vector<pid_t>& frozen);
// For a caller that lacks the list. It also continues those that someone else had stopped.
void thaw_descendants(pid_t ancestor);

}  // namespace rouse
