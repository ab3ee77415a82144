#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/event/background.h"

namespace rouse {

// Moves the anonymous memory of all that descends from a process to swap. The pages of files stay,
// since the kernel can drop those whenever it needs the room.
//
// It works off the loop in slices of a few milliseconds. So it shares the thread pool fairly, and
// ends soon after it is destroyed.
class PageOut : NonCopyable {
 public:
  struct Result {
    size_t in_swap = 0;    // Bytes, with those that have stayed there since an earlier time.
    std::string obstacle;  // Why some or all of it stays, if known: one of a few clauses.
  };

  // `on_end` is called once, from the loop, and may destroy this.
  PageOut(Loop& loop, pid_t ancestor, std::function<void(Result)> on_end);

 private:
  class Work;

  void run_slice();

  Loop& loop_;
  std::shared_ptr<Work> work_;  // With the slice that is under way.
  std::function<void(Result)> on_end_;
  std::optional<Background<std::optional<Result>>> slice_;
};

}  // namespace rouse
