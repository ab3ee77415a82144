#include "activator/gate/meter.h"

#include <algorithm>
#include <utility>

namespace rouse::activator {

Meter::Meter(Clock& clock, std::function<void(const LoadStep&)> on_step)
    : clock_(clock), on_step_(std::move(on_step)), tick_(clock, [this] {
        advance(clock_.now());
        keep_ticking();
      }) {}

void Meter::share_peaks(std::atomic<unsigned>* total) {
  if (total == total_) {
    return;
  }
  if (total_ != nullptr) {
    *total_ -= count_;
  }
  total_ = total;
  if (total_ != nullptr) {
    *total_ += count_;
  }
}

void Meter::begin(Instant now, Instant until) {
  advance(now);
  if (until <= time_) {
    return;
  }
  if (until != end_of_time) {
    deadlines_.insert(until);
  }
  ++count_;
  step_.peak = std::max(step_.peak, total_ != nullptr ? ++*total_ : count_);
  keep_ticking();
}

void Meter::end(Instant now, Instant until) {
  advance(now);
  if (until <= time_) {
    return;
  }
  if (until != end_of_time) {
    deadlines_.erase(deadlines_.find(until));
  }
  count_down();
}

void Meter::note_response(Instant now, Duration time_taken) {
  advance(now);
  ++step_.responses;
  step_.response_time += time_taken;
  keep_ticking();
}

// Steps end at their exact time however late this comes, or ten steady requests would weigh 10.01.
void Meter::advance(Instant now) {
  while (true) {
    const Instant step_end = step_.start + LoadStep::length;
    if (!deadlines_.empty() && *deadlines_.begin() <= std::min(now, step_end)) {
      pass_to(deadlines_.extract(deadlines_.begin()).value());
      count_down();
    } else if (step_end <= now) {
      pass_to(step_end);
      close_step();
      step_.start = count_ == 0 ? LoadStep::start_of(now) : step_end;
    } else {
      pass_to(now);
      return;
    }
  }
}

void Meter::pass_to(Instant time) {
  if (time > time_) {
    step_.area += count_ * (time - time_);
    time_ = time;
  }
}

void Meter::close_step() {
  if (step_.peak + step_.responses > 0) {
    on_step_(step_);
  }
  step_ = {.peak = total_ != nullptr && count_ > 0 ? total_->load() : count_};
}

void Meter::count_down() {
  --count_;
  if (total_ != nullptr) {
    --*total_;
  }
}

void Meter::keep_ticking() {
  if (!tick_.running() && step_.peak + step_.responses > 0) {
    tick_.start_at(step_.start + LoadStep::length);
  }
}

}  // namespace rouse::activator
