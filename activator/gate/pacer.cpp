#include "activator/gate/pacer.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace rouse::activator {
namespace {

// The wait should get this much shorter in each interval.
constexpr Duration least_gain = 100ms;
constexpr Duration gain_interval = 1s;
// So the streams that begin triple each second.
constexpr size_t widening_for_a_stream = 2;

}  // namespace

Pacer::Stamp Pacer::begin_request(Instant now) {
  advance(now);
  ++count_of(latest_);
  return latest_;
}

void Pacer::end_request(Stamp stamp) {
  if (latest_ - stamp < std::ssize(recent_)) {
    --count_of(stamp);
  }
}

bool Pacer::allows(Instant arrival, size_t least_window, Instant now) {
  advance(now);
  const Duration wait = now - arrival;
  const size_t in_flight = std::reduce(recent_.begin(), recent_.end());
  if (!release_) {
    release_ = {.first_wait = wait, .window = 0, .measured_at = now, .measured_wait = wait};
  }
  Release& release = *release_;
  release.window = std::max(release.window, least_window);
  if (now >= release.measured_at + gain_interval) {
    if (wait > release.measured_wait - least_gain) {
      release.window = std::max(release.window, in_flight + (in_flight / 4));
    }
    release.measured_at = now;
    release.measured_wait = wait;
  }
  return wait >= release.first_wait || in_flight < release.window;
}

Instant Pacer::next_chance(Instant arrival, Instant now) const {
  return release_ ? std::min(arrival + release_->first_wait, now + slice) : now;
}

void Pacer::advance(Instant now) {
  const Stamp present = now.time_since_epoch() / slice;
  for (latest_ = std::max(latest_, present - std::ssize(recent_)); latest_ < present;) {
    const size_t streams = std::exchange(count_of(++latest_), 0);
    if (release_) {
      release_->window += widening_for_a_stream * streams;
    }
  }
}

}  // namespace rouse::activator
