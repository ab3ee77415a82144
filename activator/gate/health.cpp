#include "activator/gate/health.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace rouse::activator {
namespace {

// One request can kill its own connection, so the first failure counts for little.
constexpr Duration shortest_set_aside = 100ms;
constexpr Duration longest_set_aside = 8s;
constexpr int caution_for_unrepeatable = 4;

constexpr Duration suspicion_span = 5s;

// After an overload the capacity grows by 1/32 of itself, and then by twice as much at each step.
constexpr Duration recovery_step = 250ms;
constexpr size_t first_growth_divisor = 32;

}  // namespace

bool Health::mark_reachable() {
  trials_.reset();
  return std::exchange(next_trial_, std::nullopt).has_value();
}

void Health::mark_unreachable(Instant now) {
  if (reachable() || next_trial_ == end_of_time || next_trial_ <= now) {
    next_trial_ = now + trials_.next();
  }
  overload_.reset();  // What it dropped, it dropped because it went down.
}

bool Health::mark_answering() {
  ++answers_;
  return std::exchange(set_aside_at_, std::nullopt).has_value();
}

void Health::mark_failing(Instant now) {
  if (!failing() && now - last_failure_ > 2 * longest_set_aside) {
    set_aside_for_ = shortest_set_aside;
  }
  set_aside_at_ = last_failure_ = now;
}

void Health::mark_overloaded(size_t in_flight, Instant now) {
  overload_ = {.since = now, .capacity = std::max<size_t>(in_flight, 1)};
}

void Health::mark_suspect(Instant now) { suspect_until_ = now + suspicion_span; }

void Health::begin_request(Instant now) {
  if (next_trial_) {
    next_trial_ = end_of_time;  // One trial at a time.
  }
  if (failing()) {
    set_aside_at_ = now;
    set_aside_for_ = std::min(2 * set_aside_for_, longest_set_aside);
  }
}

void Health::end_request() {
  if (next_trial_ == end_of_time) {  // The trial may have ended without a verdict.
    next_trial_ = Instant{};
  }
}

Instant Health::set_aside_until(bool repeatable) const {
  return failing() ? *set_aside_at_ + (repeatable ? 1 : caution_for_unrepeatable) * set_aside_for_
                   : Instant{};
}

Instant Health::usable_from(size_t in_flight) const {
  Instant from = next_trial_.value_or(Instant{});
  if (overload_ && in_flight >= overload_->capacity) {
    const size_t growth =
        first_growth_divisor * (in_flight - overload_->capacity) / overload_->capacity;
    from = std::max(
        from, overload_->since + static_cast<int>(std::bit_width(growth) + 1) * recovery_step);
  }
  return from;
}

}  // namespace rouse::activator
