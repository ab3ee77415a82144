#include "activator/drivers/process/thaw_guard.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <string>

#include "base/process/freezer.h"

namespace rouse::activator {

ThawGuard::ThawGuard(Loop& loop, pid_t supervisor, int link) {
  std::array<uv_file, 2> ends{};
  check_uv(uv_pipe(ends.data(), 0, 0), "cannot make a pipe");
  const Descriptor guards_end(ends[0]);
  lifeline_ = Descriptor(ends[1]);
  process_.emplace(
      loop, Invocation{.arguments = {thaw_guard_name, std::to_string(supervisor)}},
      std::array{guards_end.get(), Spawned::dev_null, Spawned::dev_null, link},
      [](ExitStatus /*status*/) {}, "/proc/self/exe");
}

ThawGuard::~ThawGuard() {
  if (process_->running()) {
    process_->signal_group(SIGKILL);
  }
}

void run_thaw_guard(pid_t supervisor) {
  ::prctl(PR_SET_NAME, thaw_guard_name);
  char nothing = 0;
  while (::read(STDIN_FILENO, &nothing, 1) < 0 && errno == EINTR) {
  }
  thaw_descendants(supervisor);
}

}  // namespace rouse::activator
