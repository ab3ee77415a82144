#pragma once

#include <algorithm>

#include "base/time/time.h"

namespace rouse::config {

// Says when the next translation may begin. A lone change and a short series are applied at once,
// while a lasting flood gets only a quarter of the control loop, which also has wakes to run.
class RoundPacer {
 public:
  static constexpr Duration shortest_rest = 5ms;

  void note_round(Instant began, Instant ended) {
    paid_off_at_ = std::max(paid_off_at_, began) + (cost_factor * (ended - began));
    next_ = std::max<Instant>(ended + shortest_rest, paid_off_at_ - credit);
  }
  [[nodiscard]] Instant next() const { return next_; }

 private:
  static constexpr int cost_factor = 4;
  static constexpr Duration credit = 4s;  // A series may take a third of this without a rest.

  Instant paid_off_at_;
  Instant next_;
};

}  // namespace rouse::config
