#include "activator/workload/attendance.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

// For a write whose answer was lost, seen through a watch that had to list again.
constexpr Duration latest_sight_of_a_stop = 2min;
// A Service's address refuses calls until kube-proxy has its pod. By default that syncs at most
// once a second, and members that start together make it wait.
constexpr Duration node_routing_delay = 1250ms;

// rouse itself holds the calls to an intercepted Service.
Duration routing_delay_of(const WorkloadState& workload) {
  const bool intercepted = workload.members.any([](const MemberState& member) {
    const auto& tenancy = member.settings->tenancy;
    return tenancy && tenancy->interception == config::Tenancy::Interception::intercepted;
  });
  return is_awaited(workload) && !intercepted ? node_routing_delay : Duration{};
}

bool has_failed_to_start(const WorkloadState& workload) {
  const auto* backoff = std::get_if<lifecycle::Backoff>(&workload.lifecycle);
  return (backoff != nullptr && workload.now() < backoff->retry_at) ||
         (workload.size() > 0 && workload.observed().failure);
}

// The requests that wait for it must have time left for their own service.
Duration longest_wait_for(const WorkloadState& workload) {
  const Duration share = workload.policy.first->hold.timeout / 2;
  return workload.waking() ? share : std::min(share, workload.policy.ready_timeout);
}

}  // namespace

bool is_awaited(const WorkloadState& workload) {
  return workload.members.any([](const MemberState& member) {
    return member.settings->tenancy && member.settings->tenancy->awaited;
  });
}

Instant Attendance::update(const WorkloadState& workload, bool parked, const Roll& roll) {
  const bool down = workload.observed().size == 0U;
  const bool absent = workload.synced() && !workload.observed().size;
  // One that rouse finds running, or that joins later, holds nobody up.
  if (stage_ == Stage::unknown && (workload.synced() || !roll.first)) {
    stage_ = roll.first && workload.starts.until() && lifecycle::cold(workload.lifecycle)
                 ? Stage::expected
                 : Stage::up;
  }
  if (roll.closed || (down && !excused() && !roll.open)) {
    stage_ = Stage::expected;
  }
  const bool serves = workload.size() > 0 && workload.synced() &&
                      (!is_awaited(workload) || workload.members.any(&MemberState::serving));
  if (down) {
    routed_at_ = end_of_time;
  } else if (serves) {
    routed_at_ = std::min(routed_at_, workload.now() + routing_delay_of(workload));
  }
  if (parked || absent || (serves && !roll.closed && workload.now() >= routed_at_)) {
    stage_ = Stage::up;
  }
  if (settled() || !roll.waking_since) {
    return end_of_time;
  }
  return std::min(excuse_if_late(workload, *roll.waking_since), serves ? routed_at_ : end_of_time);
}

// Tells when it will be late.
Instant Attendance::excuse_if_late(const WorkloadState& workload, Instant waking_since) {
  const Instant deadline = after(waking_since, longest_wait_for(workload));
  if (has_failed_to_start(workload) || workload.now() >= deadline) {
    stage_ = Stage::excused;
    return end_of_time;
  }
  return deadline;
}

bool Attendance::leaving(const WorkloadState& workload) const {
  return !workload.leading() && workload.now() < doomed_until_ && workload.size() > 0 &&
         !workload.members.any(&MemberState::serving);
}

void Attendance::watch_size(const WorkloadState& workload, bool doomed) {
  const bool down = workload.observed().size == 0U;
  if (doomed && !down) {
    doomed_until_ = workload.now() + latest_sight_of_a_stop;
  }
  taken_down_ = taken_down_ && down;
  if (std::exchange(was_up_, workload.size() > 0) && down) {
    taken_down_ = workload.now() > std::exchange(doomed_until_, {});
    if (!taken_down_ && !excused()) {
      stage_ = Stage::expected;
    }
  }
}

}  // namespace rouse::activator
