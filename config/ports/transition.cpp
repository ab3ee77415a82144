#include "config/ports/transition.h"

#include <algorithm>

namespace rouse::config::ports {

void Transition::join(Instant now) {
  if (phase_ == Phase::starting) {
    phase_ = Phase::joining;
    takes_part_ = true;
    stalls_at_ = now + joining_stall;
  }
}

void Transition::leave(Duration linger, Instant now) {
  phase_ = Phase::leaving;
  stage_ = Replica::Stage::leaving;
  least_remaining_ = std::numeric_limits<size_t>::max();
  stalls_at_ = now + leaving_stall;
  linger_ = linger;
  told_to_leave_ = now;
  // What an earlier run at this address has left in the slices is for another to clear up.
  if (!takes_part_) {
    phase_ = Phase::left;
    left_at_ = now;
  }
}

bool Transition::advance(const Standing& standing, Instant now) {
  listed_ = standing.listed_in > 0 || (listed_ && phase_ == Phase::leaving);
  if (phase_ == Phase::joining) {
    const bool done = standing.recorded && standing.missing_from == 0;
    // Until the record has this replica, no slice is known to lack it.
    const size_t remaining = standing.recorded ? standing.missing_from : least_remaining_;
    if (done || stalled(remaining, joining_stall, now)) {
      phase_ = Phase::joined;
      return done;
    }
  } else if (phase_ == Phase::leaving) {
    if (!standing.has_successor && now < after(told_to_leave_, linger_)) {
      stalls_at_ = after(after(told_to_leave_, linger_), leaving_stall);
    } else if (!standing.has_successor) {
      stage_ = Replica::Stage::closing;
    }
    const bool done = standing.recorded && standing.listed_in == 0;
    if (done || stalled(standing.listed_in, leaving_stall, now) ||
        now >= told_to_leave_ + longest_leaving) {
      phase_ = Phase::left;
      stage_ = Replica::Stage::closing;
      const bool calls_are_moving = done && listed_ && standing.has_successor;
      left_at_ = calls_are_moving ? after(now, std::max(linger_, least_node_delay)) : now;
      return done;
    }
  }
  return true;
}

bool Transition::stalled(size_t remaining, Duration limit, Instant now) {
  if (remaining < least_remaining_) {
    least_remaining_ = remaining;
    stalls_at_ = std::max(stalls_at_, now + limit);
  }
  return now >= stalls_at_;
}

Instant Transition::next_deadline(Instant now) const {
  if (phase_ != Phase::leaving) {
    return phase_ == Phase::joining ? stalls_at_ : end_of_time;
  }
  const Instant lingered = after(told_to_leave_, linger_);
  return std::min(
      {stalls_at_, told_to_leave_ + longest_leaving, now < lingered ? lingered : end_of_time});
}

}  // namespace rouse::config::ports
