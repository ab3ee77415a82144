#include "activator/drivers/process/session_sweep.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

namespace rouse::activator {

SessionSweep::SessionSweep(Loop& loop, pid_t session, pid_t command, Duration stop_timeout,
                           int stop_signal, std::function<void()> on_empty)
    : loop_(loop),
      session_(session),
      schedule_(loop.now(), stop_timeout),
      stop_signal_(stop_signal),
      on_empty_(std::move(on_empty)),
      termination_(command) {
  scan();
}

void SessionSweep::scan() {
  scan_.emplace(loop_, ProcessTable::read, [this](const ProcessTable& table) { sweep(table); });
}

void SessionSweep::sweep(const ProcessTable& table) {
  std::vector<ProcessEntry> left;
  for (const auto& [pid, process] : table.entries()) {
    if (process.session == session_ && process.zombie) {
      ::waitpid(pid, nullptr, WNOHANG);  // It is rouse's child if rouse is a container's init.
    } else if (process.session == session_) {
      left.push_back(process);
    }
  }
  if (left.empty() && table.error().empty()) {
    std::exchange(on_empty_, nullptr)();
    return;
  }
  terminate_processes(termination_.due(left, loop_.now() >= schedule_.half_time, stop_signal_),
                      stop_signal_);
  if (loop_.now() >= schedule_.full_time) {
    std::ranges::for_each(left, [](const ProcessEntry& process) { ::kill(process.pid, SIGKILL); });
  }
  next_scan_.start(pauses_.next());
}

}  // namespace rouse::activator
