#include "activator/gate/pacer.h"

#include <algorithm>
#include <utility>

namespace rouse::activator {
namespace {

// The wait should get this much shorter in each interval.
constexpr Duration least_gain = 100ms;
constexpr Duration gain_interval = 1s;
constexpr int intervals_to_clear = 10;
// So the streams that begin triple each second.
constexpr size_t widening_for_a_stream = 2;

}  // namespace

Pacer::Stamp Pacer::begin_request(Instant now) {
  advance(now);
  ++count_of(latest_);
  return latest_;
}

void Pacer::end_request(Stamp stamp, Instant now) {
  advance(now);
  const Stamp age = latest_ - stamp;
  if (age >= std::ssize(recent_)) {
    return;
  }
  --count_of(stamp);
  // Or a backend that slows down under the backlog would be given more and more.
  if (release_) {
    release_->stream_age = std::clamp(2 * age + 1, release_->stream_age, std::ssize(recent_));
  }
}

bool Pacer::allows(Instant arrival, size_t least_window, Instant now) {
  advance(now);
  const Duration wait = now - arrival;
  if (!release_) {
    release_ = {.first_wait = wait, .window = 0, .measured_at = now, .measured_wait = wait};
  }
  Release& release = *release_;
  size_t in_flight = 0;
  for (Stamp age = 0; age < release.stream_age; ++age) {
    in_flight += count_of(latest_ - age);
  }
  release.window = std::max(release.window, least_window);
  if (now >= release.measured_at + gain_interval) {
    const Duration gain = release.measured_wait - wait;
    const bool copes = gain > std::exchange(release.last_gain, gain) + least_gain / 2;
    if (gain < least_gain || (copes && gain < release.first_wait / intervals_to_clear)) {
      release.window = std::max(release.window, in_flight) * 5 / 4;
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
    ++latest_;
    if (release_) {
      release_->window += widening_for_a_stream * count_of(latest_ - release_->stream_age);
    }
    count_of(latest_) = 0;
  }
}

}  // namespace rouse::activator
