#include "base/clock.h"

namespace rouse {

void Clock::run_due_timers() {
  const Instant time = now();
  while (next_timer() <= time) {
    Timer& timer = *queue_.begin()->second;
    timer.stop();
    if (timer.deadline_ > time) {
      timer.start_at(timer.deadline_);
    } else {
      timer.callback_();
    }
  }
}

Instant Clock::next_timer() const { return queue_.empty() ? end_of_time : queue_.begin()->first; }

void Timer::start_at(Instant deadline) {
  deadline_ = deadline;
  if (deadline == end_of_time) {
    stop();
  } else if (!place_ || deadline < (*place_)->first) {
    stop();
    place_ = clock_.queue_.emplace(deadline, this);
  }
}

void Timer::stop() {
  if (place_) {
    clock_.queue_.erase(*place_);
    place_.reset();
  }
}

}  // namespace rouse
