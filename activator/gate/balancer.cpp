#include "activator/gate/balancer.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace rouse::activator {

void Balancer::update(const std::vector<ReadyBackend>& ready, std::optional<unsigned> limit) {
  limit_ = limit.value_or(std::numeric_limits<unsigned>::max());
  std::unordered_map<std::string_view, Backend*> known;
  for (Backend& backend : backends_) {
    backend.in_snapshot_ = false;
    known[backend.identity_.id] = &backend;
  }
  snapshot_.clear();
  for (const ReadyBackend& identity : ready) {
    Backend* backend = known[identity.id];
    if (backend == nullptr || backend->identity_ != identity) {
      backend = &backends_.emplace_back(identity);
    }
    backend->in_snapshot_ = true;
    snapshot_.push_back(backend);
  }
  count_inherited();
  forget_unused();
}

void Balancer::reserve(const std::vector<size_t>& slots) {
  for (size_t place = 0; place < snapshot_.size(); ++place) {
    snapshot_[place]->reserved_ = place < slots.size() ? slots[place] : 0;
  }
}

Backend* Balancer::take_slot(Instant now, const Preference& preference) {
  const std::optional<size_t> preferred = find_preferred(preference);
  Backend* best = preferred && usable_from(*snapshot_[*preferred], preference) <= now
                      ? snapshot_[*preferred]
                      : least_loaded(now, preference);
  if (best != nullptr) {
    ++best->in_flight_;
    best->health_.begin_request(now);
  }
  return best;
}

std::optional<size_t> Balancer::find_preferred(const Preference& preference) const {
  if (preference.backend.empty() && preference.replica == 0) {
    return std::nullopt;
  }
  const auto found = std::ranges::find_if(snapshot_, [&preference](const Backend* backend) {
    return preference.backend.empty() ? backend->replica_hash_ == preference.replica
                                      : backend->identity_.id == preference.backend;
  });
  if (found == snapshot_.end()) {
    return std::nullopt;
  }
  return static_cast<size_t>(found - snapshot_.begin());
}

bool Balancer::preferred_is_full(const Preference& preference) const {
  const std::optional<size_t> preferred = find_preferred(preference);
  return preferred && !has_room(*snapshot_[*preferred]) && snapshot_[*preferred]->health_.sound();
}

Backend* Balancer::least_loaded(Instant now, const Preference& preference) {
  Backend* best = nullptr;
  size_t place = turn_;
  for (size_t seen = 0; seen < snapshot_.size(); ++seen) {
    place = place + 1 < snapshot_.size() ? place + 1 : 0;
    Backend* backend = snapshot_[place];
    if ((best == nullptr || backend->in_flight_ < best->in_flight_) &&
        usable_from(*backend, preference) <= now) {
      best = backend;
      turn_ = place;
      if (best->in_flight_ == 0) {
        break;
      }
    }
  }
  return best;
}

Instant Balancer::usable_from(const Backend& backend, const Preference& preference) const {
  if (!has_room(backend)) {
    return end_of_time;
  }
  const Instant from = backend.health_.usable_from(backend.in_flight_);
  if (!backend.health_.failing()) {
    return from;
  }
  // If none is sound, the request goes to the one whose trial is nearest, and waits for none.
  const Instant trial = backend.health_.set_aside_until(preference.repeatable);
  const bool last_resort = std::ranges::none_of(snapshot_, [&](const Backend* other) {
    return other->health_.reachable() &&
           other->health_.set_aside_until(preference.repeatable) < trial;
  });
  return last_resort ? from : std::max(from, trial);
}

Backend& Balancer::take_slot_on(const ReadyBackend& identity) {
  auto backend = std::ranges::find(backends_, identity, &Backend::identity_);
  if (backend == backends_.end()) {
    backend = backends_.emplace(backend, identity);
    backend->in_snapshot_ = false;
  }
  ++backend->in_flight_;
  return *backend;
}

void Balancer::return_slot(Backend& backend, Instant now) {
  --backend.in_flight_;
  backend.last_end_ = now;
  backend.health_.end_request();
  if (backend.in_snapshot_) {
    return;
  }
  for (Backend* heir : snapshot_) {
    if (heir->inherited_ > 0 && heir->identity_.replica == backend.identity_.replica) {
      --heir->inherited_;
    }
  }
  if (backend.in_flight_ == 0) {
    forget_unused();
  }
}

void Balancer::remove_quiet(Backend& backend) {
  if (--backend.quiet_ == 0 && !backend.in_snapshot_) {
    forget_unused();
  }
}

bool Balancer::has_left(const Backend& backend) const {
  return !backend.in_snapshot_ && std::ranges::none_of(snapshot_, [&backend](const Backend* other) {
    return other->identity_.id == backend.identity_.id && other->address() == backend.address();
  });
}

size_t Balancer::quiet_left_behind() const {
  size_t count = 0;
  for (const Backend& backend : backends_) {
    count += has_left(backend) ? backend.quiet_ : 0;
  }
  return count;
}

Instant Balancer::next_trial(const Preference& preference) const {
  Instant next = end_of_time;
  for (const Backend* backend : snapshot_) {
    next = std::min(next, usable_from(*backend, preference));
  }
  return next;
}

void Balancer::count_into(Usage& usage) const {
  usage.last_end_unlisted = last_end_forgotten_;
  for (const Backend& backend : backends_) {
    usage.in_flight += backend.in_flight_;
    BackendUsage& replica = usage.backends[backend.identity_.replica];
    replica.address = backend.address();
    replica.in_flight += backend.in_flight_;
    replica.last_end = std::max(replica.last_end, backend.last_end_);
    if (backend.in_snapshot_ && !backend.health_.reachable()) {
      usage.unreachable = backend.address();
    }
  }
}

// A replica comes back as another backend when it is dialled by new settings, or when its container
// has restarted, which may have been before the latest requests went to it.
void Balancer::count_inherited() {
  std::unordered_map<std::string_view, size_t> left_behind;
  for (const Backend& backend : backends_) {
    if (!backend.in_snapshot_) {
      left_behind[backend.identity_.replica] += backend.in_flight_;
    }
  }
  for (Backend* backend : snapshot_) {
    const auto found = left_behind.find(backend->identity_.replica);
    backend->inherited_ = found == left_behind.end() ? 0 : found->second;
  }
}

void Balancer::forget_unused() {
  backends_.remove_if([this](const Backend& backend) {
    const bool unused = !backend.in_snapshot_ && backend.in_flight_ + backend.quiet_ == 0;
    if (unused) {
      last_end_forgotten_ = std::max(last_end_forgotten_, backend.last_end_);
    }
    return unused;
  });
}

}  // namespace rouse::activator
