#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/upgrade/format.h"
#include "base/process/invocation.h"
#include "base/process/output_pipe.h"

namespace rouse::app {

// A successor finds this variable set, and these descriptors open. Its standard error is a pipe at
// first, so that whoever asked for the upgrade can be told what a broken one has printed.
inline constexpr const char* successor_variable = "ROUSE_HANDOVER";
inline constexpr int successor_link_fd = 3;
inline constexpr int successor_errors_fd = 4;

// A new process, as the old one sees it, from its start until it has taken over. Destroying this
// before then kills it.
class Successor : NonCopyable {
 public:
  static constexpr Duration start_timeout = 30s;
  static constexpr Duration handover_timeout = 10s;

  struct Outcome {
    std::optional<std::string> failure;
    message::Ready ready;
    Descriptor link;
  };

  // `pack` is called when it is prepared and `hindrance` names nothing to wait for, and `on_end` in
  // the same turn of the loop, or else without it. `on_end` may destroy this. Throws
  // std::system_error.
  Successor(Loop& loop, std::filesystem::path program, const Invocation& invocation,
            std::function<std::string()> hindrance, std::function<Parcel()> pack,
            std::function<void(Outcome)> on_end);
  ~Successor();

 private:
  void on_readable();
  void hand_over();
  void fail(const std::string& cause);
  ExitStatus end_parent(bool with_child);

  std::filesystem::path program_;
  std::function<std::string()> hindrance_;
  std::string awaited_;  // Its last answer.
  std::function<Parcel()> pack_;
  std::function<void(Outcome)> on_end_;
  std::string printed_;
  OutputPipe errors_;
  Descriptor link_;
  pid_t parent_ = 0;
  std::optional<Poll> poll_;
  Timer timer_;
  Timer next_try_;
};

}  // namespace rouse::app
