#pragma once

#include <algorithm>

#include "base/time/time.h"

namespace rouse {

// Waits that double from `first` up to `longest`.
class Backoff {
 public:
  constexpr Backoff(Duration first, Duration longest) : first_(first), longest_(longest) {}

  Duration next() { return last_ = std::clamp(2 * last_, first_, longest_); }
  void reset() { last_ = {}; }

 private:
  Duration first_;
  Duration longest_;
  Duration last_{};
};

}  // namespace rouse
