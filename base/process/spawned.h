#pragma once

#include <functional>
#include <span>

#include "base/event/loop.h"
#include "base/process/invocation.h"

namespace rouse {

// A child process that leads a session of its own. Destroying this leaves it running, and the loop
// still reaps it.
class Spawned : NonCopyable {
 public:
  static constexpr int dev_null = -1;

  // `descriptors` become its 0, 1, 2 and so on. `on_exit` is called once, from the loop, and may
  // destroy this. `file` is what to run, if not the first argument. Throws std::system_error.
  Spawned(Loop& loop, const Invocation& invocation, std::span<const int> descriptors,
          std::function<void(ExitStatus)> on_exit, const char* file = nullptr);
  ~Spawned();

  [[nodiscard]] bool running() const { return process_ != nullptr; }
  // Only while it runs or from `on_exit`, since the group's ID may later be another's.
  void signal_group(int signal) const;

 private:
  std::function<void(ExitStatus)> on_exit_;
  uv_process_t* process_ = nullptr;  // Frees itself once it has reaped the process.
  pid_t group_ = 0;
};

}  // namespace rouse
