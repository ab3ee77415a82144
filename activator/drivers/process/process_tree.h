#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/local/output_log.h"
#include "activator/drivers/process/frozen_tree.h"
#include "activator/drivers/process/launch.h"
#include "activator/drivers/process/session_sweep.h"
#include "activator/drivers/process/supervisor_link.h"
#include "activator/drivers/scale_target.h"
#include "base/log/log.h"
#include "base/process/invocation.h"
#include "base/process/output_pipe.h"

namespace rouse::activator {

// One run of a command, with all that it starts. Destroying it early leaves the supervisor to end
// them, as if rouse had died.
class ProcessTree : NonCopyable {
 public:
  struct Callbacks {
    // The command could not be run, or ended before stop(). The rest of it is being stopped.
    std::function<void(Failure)> on_failure;
    // There is a holdout(), or paged_out() is known.
    std::function<void()> on_news;
    // Nothing of it is left. This one may destroy the ProcessTree.
    std::function<void()> on_gone;
  };

  // Throws std::system_error. The callbacks come from the loop.
  ProcessTree(Loop& loop, const Log& log, OutputHistory& history, Invocation command,
              const SupervisorOrder& order, Callbacks callbacks);
  // Goes on with a run that an earlier rouse began in that way.
  ProcessTree(Loop& loop, const Log& log, OutputHistory& history, Invocation command,
              const SupervisorOrder& order, const HandedProcess& handed, Callbacks callbacks);

  // All but its id, its port and its socket.
  [[nodiscard]] HandedProcess hand_over() const;

  // As in ScaleTarget.
  void freeze(std::function<void(std::optional<Failure>)> on_frozen);
  void thaw();
  [[nodiscard]] std::optional<PagedOut> paged_out() const;

  // A thaw, the stop signal as Termination says, and SIGKILL after the stop timeout.
  void stop();
  // They also hold for a stop that is under way.
  void set_stop(Duration timeout, int signal);
  [[nodiscard]] bool stopping() const { return order_.stop != 0; }
  // Names a process that has survived SIGKILL, as a clause, or is empty.
  [[nodiscard]] const std::string& holdout() const { return holdout_; }
  // All of the command descends from it.
  [[nodiscard]] pid_t supervisor() const { return supervisor_.pid; }
  [[nodiscard]] pid_t command() const { return command_pid_; }
  [[nodiscard]] std::string output_tail() const { return output_.tail(); }

 private:
  [[nodiscard]] std::vector<pid_t> frozen_processes() const;
  void keep_frozen(std::vector<pid_t> frozen_already,
                   std::function<void(std::optional<Failure>)> on_frozen);
  void read_notes();
  void take(SupervisorNote note);
  void fail(std::string cause);
  void name_holdout();
  void reap_supervisor();
  void finish();

  Loop& loop_;
  const Log& log_;
  Invocation command_;
  SupervisorOrder order_;  // The last that was sent.
  Callbacks callbacks_;
  std::string holdout_;
  OutputLog output_;
  OutputPipe pipe_;
  LaunchedSupervisor supervisor_;
  pid_t command_pid_ = 0;
  Poll notes_;
  std::optional<FrozenTree> frozen_;
  std::optional<SessionSweep> sweep_;
  Timer holdout_timer_{loop_, [this] { name_holdout(); }};
  Backoff reap_pauses_{100us, 1s};
  Timer reap_timer_{loop_, [this] { reap_supervisor(); }};
};

}  // namespace rouse::activator
