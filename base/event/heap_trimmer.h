#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>

#include "base/event/clock.h"

namespace rouse {

// Tells when a thread has needed much less memory than at its peak for a while, as after a flood.
// Load that comes and goes keeps its memory, and a thread that has none to give back has no timer.
class HeapTrimmer {
 public:
  static constexpr Duration delay = 1s;
  static constexpr size_t least_fall = size_t{1} << 20;

  HeapTrimmer(Clock& clock, std::function<void()> trim)
      : trim_(std::move(trim)), timer_(clock, [this] { trim_if_still_low(); }) {}

  void note_use(size_t bytes) {
    peak_ = std::max(peak_, bytes);
    recent_peak_ = std::max(recent_peak_, bytes);
    if (is_low(bytes) && !timer_.running()) {
      recent_peak_ = bytes;
      timer_.start(delay);
    }
  }

 private:
  [[nodiscard]] bool is_low(size_t bytes) const {
    return peak_ - bytes >= std::max(least_fall, peak_ / 8);
  }

  void trim_if_still_low() {
    if (is_low(recent_peak_)) {
      peak_ = recent_peak_;
      trim_();
    }
  }

  std::function<void()> trim_;
  Timer timer_;
  size_t peak_ = 0;         // Since the last trim.
  size_t recent_peak_ = 0;  // Since the timer started.
};

}  // namespace rouse
