#include "base/event/clock.h"

#include <algorithm>
#include <utility>

namespace rouse {

void Clock::run_timers_due_by(Instant time) {
  while (next_timer() <= time) {
    Timer& timer = first_soon_ != nullptr ? *first_soon_ : *queue_.begin()->second;
    timer.stop();
    if (timer.deadline_ > time) {
      timer.start_at(timer.deadline_);
    } else {
      timer.callback_();
    }
  }
}

void Clock::postpone_timers_due_by(Instant time, Instant until) {
  while (next_deadline() <= time) {
    Timer& timer = *queue_.begin()->second;
    timer.stop();
    timer.start_at(std::max(timer.deadline_, until));
  }
}

Instant Clock::next_timer() const { return first_soon_ != nullptr ? Instant() : next_deadline(); }

Instant Clock::next_deadline() const {
  return queue_.empty() ? end_of_time : queue_.begin()->first;
}

void Timer::start_at(Instant deadline) {
  deadline_ = deadline;
  if (deadline == end_of_time) {
    stop();
  } else if (!soon_ && (!place_ || deadline < (*place_)->first)) {
    stop();
    // A request's deadline is usually the latest of all.
    place_ = clock_.queue_.emplace_hint(clock_.queue_.end(), deadline, this);
  }
}

void Timer::start_soon() {
  deadline_ = {};
  if (!soon_) {
    stop();
    soon_ = true;
    earlier_ = std::exchange(clock_.last_soon_, this);
    (earlier_ != nullptr ? earlier_->later_ : clock_.first_soon_) = this;
  }
}

void Timer::stop() {
  if (soon_) {
    leave_soon();
  } else if (place_) {
    clock_.queue_.erase(*place_);
    place_.reset();
  }
}

void Timer::leave_soon() {
  (earlier_ != nullptr ? earlier_->later_ : clock_.first_soon_) = later_;
  (later_ != nullptr ? later_->earlier_ : clock_.last_soon_) = earlier_;
  earlier_ = later_ = nullptr;
  soon_ = false;
}

}  // namespace rouse
