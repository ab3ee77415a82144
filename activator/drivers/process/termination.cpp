#include "activator/drivers/process/termination.h"

#include <csignal>
#include <map>

namespace rouse::activator {
namespace {

// The shell of a string command outlives these two without passing them on, since a terminal would
// send them to its children as well.
bool shell_sits_out(int signal, const ProcessEntry& command) {
  return command.name == "sh" && (signal == SIGINT || signal == SIGWINCH);
}

}  // namespace

std::vector<pid_t> Termination::due(const std::vector<ProcessEntry>& processes,
                                    bool half_time_passed, int signal) {
  std::map<pid_t, const ProcessEntry*> living;
  std::set<Identity> present;
  for (const ProcessEntry& process : processes) {
    if (!process.zombie) {
      living.emplace(process.pid, &process);
      present.insert(identity(process));
    }
  }
  if (!at_first_) {
    at_first_ = std::move(present);
  }
  const auto is_due = [&](const ProcessEntry& process) {
    // The command answers for its daemons, which have lost their parents.
    const auto guardian = living.find(living.contains(process.parent) ? process.parent : command_);
    if (process.pid == command_ || guardian == living.end()) {
      return true;
    }
    return at_first_->contains(identity(process)) &&
           (half_time_passed || deaf_.contains(identity(*guardian->second)));
  };

  std::vector<pid_t> chosen;
  for (bool again = true; std::exchange(again, false);) {
    for (const auto& [pid, process] : living) {
      if (is_due(*process) && signalled_.insert(identity(*process)).second) {
        chosen.push_back(pid);
        if (process->ignores(signal) || (pid == command_ && shell_sits_out(signal, *process))) {
          deaf_.insert(identity(*process));
          again = true;
        }
      }
    }
  }
  return chosen;
}

void terminate_processes(const std::vector<pid_t>& processes, int signal) {
  for (const pid_t process : processes) {
    ::kill(process, signal);
    ::kill(process, SIGCONT);
  }
}

}  // namespace rouse::activator
