#pragma once

#include <atomic>

#include "base/time/time.h"

namespace rouse {

// Lets something happen once in an interval at most, such as a warning that clients can cause any
// number of times. Any thread may ask.
class Throttle {
 public:
  explicit Throttle(Duration interval) : interval_(interval) {}

  [[nodiscard]] bool allows(Instant now) {
    Instant next = next_.load();
    return now >= next && next_.compare_exchange_strong(next, now + interval_);
  }

 private:
  Duration interval_;
  std::atomic<Instant> next_{};
};

}  // namespace rouse
