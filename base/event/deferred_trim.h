#pragma once

#include <optional>

#include "base/event/background.h"
#include "base/memory/heap.h"

namespace rouse {

// Gives back what a large job has freed, off the loop and a moment later. By then its result has
// usually been sent and freed too, and a run of jobs costs one trim for each delay.
class DeferredTrim : NonCopyable {
 public:
  explicit DeferredTrim(Loop& loop, Duration delay = 1s) : loop_(loop), delay_(delay) {}

  void trim_soon() {
    if (!timer_.running()) {
      timer_.start(delay_);
    }
  }

 private:
  void trim() {
    const auto work = [] {
      return_freed_heap();
      return true;
    };
    trimming_.emplace(loop_, work, [](bool /*done*/) {});
  }

  Loop& loop_;
  Duration delay_;
  Timer timer_{loop_, [this] { trim(); }};
  std::optional<Background<bool>> trimming_;
};

}  // namespace rouse
