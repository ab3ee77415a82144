#include "activator/gate/slots.h"

#include <algorithm>

namespace rouse::activator {
namespace {

constexpr Duration longest_fair_wait = 1s;

}  // namespace

void Slots::update(const std::vector<ReadyBackend>& ready, std::optional<unsigned> limit,
                   Instant now, const std::vector<size_t>& reserved) {
  const std::scoped_lock lock(mutex_);
  if (balancer_.size() == 0) {
    offered_since_ = now;
  }
  balancer_.update(ready, limit);
  balancer_.reserve(reserved);
  serve(now);
}

std::optional<Slots::Slot> Slots::take(const Place& place, Instant now,
                                       const Preference& preference) {
  const std::scoped_lock lock(mutex_);
  return queue_.empty() || place < queue_.begin()->first ? take_any(now, preference) : std::nullopt;
}

void Slots::wait(const Place& place, Instant now, const Preference& preference) {
  const std::scoped_lock lock(mutex_);
  queue_.emplace(place, preference);
  serve(now);
}

void Slots::leave(const Place& place) {
  const std::scoped_lock lock(mutex_);
  queue_.erase(place);
}

void Slots::give_back(const Slot& slot, Instant now) {
  const std::scoped_lock lock(mutex_);
  balancer_.return_slot(*slot.backend, now);
  serve(now);
}

void Slots::update_health(const Slot& slot, Instant now,
                          const std::function<void(Backend&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(*slot.backend);
  serve(now);
}

Instant Slots::retry(Instant now) {
  const std::scoped_lock lock(mutex_);
  serve(now);
  return queue_.empty() ? end_of_time : balancer_.next_trial(queue_.begin()->second);
}

unsigned Slots::backends_lacked(Instant now) const {
  const std::scoped_lock lock(mutex_);
  const bool starved =
      !queue_.empty() &&
      now - std::max(queue_.begin()->first.arrival, offered_since_) > longest_fair_wait;
  return starved ? static_cast<unsigned>(balancer_.size()) + 1 : 0;
}

std::optional<Slots::Slot> Slots::take_any(Instant now, const Preference& preference) {
  const bool overflow = balancer_.preferred_is_full(preference);
  Backend* backend = balancer_.take_slot(now, preference);
  if (backend == nullptr) {
    return std::nullopt;
  }
  return Slot{.backend = backend, .trial = !backend->health().sound(), .overflow = overflow};
}

void Slots::serve(Instant now) {
  while (!queue_.empty()) {
    const std::optional<Slot> slot = take_any(now, queue_.begin()->second);
    if (!slot) {
      return;
    }
    const Place place = queue_.extract(queue_.begin()).key();
    place.recipient->grant(place.number, *slot);
  }
}

}  // namespace rouse::activator
