#include "base/event/clock.h"

#include <utility>

namespace rouse {

void Clock::run_due_timers() {
  const Instant time = now();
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

Instant Clock::next_timer() const {
  if (first_soon_ != nullptr) {
    return {};
  }
  return queue_.empty() ? end_of_time : queue_.begin()->first;
}

void Timer::start_at(Instant deadline) {
  deadline_ = deadline;
  if (deadline == end_of_time) {
    stop();
  } else if (!soon_ && (!place_ || deadline < (*place_)->first)) {
    stop();
    place_ = clock_.queue_.emplace(deadline, this);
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
