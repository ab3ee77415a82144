#include "activator/workload/sizer.h"

#include <algorithm>
#include <utility>

#include "config/model/scale.h"

namespace rouse::activator {

void Sizer::note_resize(unsigned to) {
  asked_size_ = to;
  if (to < workload_.size()) {
    grown_to_ = 0;
  }
}

Sizer::Change Sizer::sync() {
  count_removals();
  const Instant now = workload_.now();
  const ObservedScale& observed = workload_.observed();
  const config::Scale& scale = workload_.scaler.scale();
  const unsigned size = workload_.size();
  const bool exited = std::exchange(known_exits_, observed.exits) < observed.exits;
  if (!observed.size) {
    known_size_ = 0;  // Whatever turns up next is found.
  }
  if (size == known_size_) {
    asked_size_ = observed.resizing ? asked_size_ : std::nullopt;
    return Change::none;
  }
  const unsigned before = std::exchange(known_size_, size);
  const bool found = std::exchange(asked_size_, std::nullopt) != size && !exited;
  if (size > 0 && (size > before || !scale.max || !workload_.scaler.winding_down(now))) {
    last_size_ = size;
  }
  if (size == 0 && !exited) {
    grown_to_ = 0;
    return found ? Change::scaled_to_zero_by_others : Change::put_to_sleep;
  }
  if (found && (scale.max || (size > before && before <= scale.min))) {
    if (workload_.leading() || before == 0) {
      workload_.log().info("found at a size of {}", size);
    }
    workload_.scaler.want(now, size);
  }
  return Change::other;
}

void Sizer::count_removals() {
  const ObservedScale& observed = workload_.observed();
  Removal cause = Removal::exited;
  if (drain_.stopping() && drain_.reason() != DrainReason::unresponsive &&
      drain_.reason() != DrainReason::unresumable) {
    cause = drain_.reason() == DrainReason::idle ? Removal::retention : Removal::manual;
    cause = drain_.reason() == DrainReason::eviction ? Removal::preempted : cause;
  } else if (!drain_.stopping() && known_replicas_.size() > workload_.size() &&
             observed.exits == known_exits_) {
    cause = Removal::manual;
  }
  std::set<std::string> gone = std::exchange(known_replicas_, {});
  for (const Replica& replica : observed.replicas) {
    known_replicas_.insert(replica.key);
    gone.erase(replica.key);
  }
  if (workload_.leading()) {  // Only the leader knows why.
    removed_.at(static_cast<size_t>(cause)) += gone.size();
  }
}

Instant Sizer::weigh_load() {
  const Instant now = workload_.now();
  Scaler& scaler = workload_.scaler;
  const Load before =
      std::exchange(load_, scaler.scale().max ? workload_.members.load(now) : Load());
  unsigned ready = 0;
  for (const Member* member : workload_.members.all()) {
    ready = std::max(ready, member->state().ready);
  }
  wanted_ = scaler.observe(now, load_, ready);
  if (!workload_.leading() && (load_.any() || before.any())) {
    workload_.peers->share(workload_.name, {.load = load_});
  }
  // Without new steps the load still changes, as they slide out of their windows.
  return load_.any() ? now + (load_.peak > 0 ? 2 * LoadStep::length : 1s) : end_of_time;
}

Sizer::Growth Sizer::plan_growth(PoolMember& pool) {
  const Instant now = workload_.now();
  const unsigned size = workload_.size();
  const unsigned desired = workload_.scaler.size(now, size);
  // If what starts keeps exiting, the size must reach 0 for the wake to fail.
  const auto* starting = std::get_if<lifecycle::Starting>(&workload_.lifecycle);
  const bool losing = starting != nullptr && starting->exits != workload_.observed().exits;
  if (size == 0 || desired <= size || workload_.observed().resizing || losing ||
      workload_.sealed() || drain_.phase() != lifecycle::DrainPhase::none ||
      drain_.reason() >= DrainReason::eviction) {
    return {};
  }
  // The last growth was refused or undone, or its backend has died.
  const bool again = growth_undone();
  if (again && now < next_growth_) {
    return {.again_at = next_growth_};
  }
  const unsigned granted = pool.claim_for_growth(desired);
  if (granted == size) {
    return {};
  }
  if (!again || now > next_growth_ + 1min) {
    regrowth_.reset();
  }
  next_growth_ = now + regrowth_.next();
  grown_to_ = granted;
  return {.to = granted, .again_at = next_growth_};
}

std::optional<unsigned> Sizer::last_size() const {
  return last_size_ ? last_size_ : workload_.observed().stored.last_size;
}

unsigned Sizer::wake_size() const {
  return workload_.policy.scale.wake_size(last_size(), workload_.observed().autoscaler_min);
}

}  // namespace rouse::activator
