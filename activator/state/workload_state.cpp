#include "activator/state/workload_state.h"

#include <algorithm>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {

const ObservedScale& WorkloadState::observed() const {
  static const ObservedScale nothing{.synced = true};
  return target ? target->observed() : nothing;
}

ScaleTarget::Traits WorkloadState::traits() const {
  return target ? target->traits() : ScaleTarget::Traits{};
}

bool WorkloadState::vacant() const {
  const ObservedScale& seen = observed();
  return size() == 0 && !seen.resizing && seen.stopping == 0 && seen.replicas.empty();
}

bool WorkloadState::synced() const {
  return observed().synced && !members.any(std::not_fn(&MemberState::synced));
}

bool WorkloadState::stale() const { return observed().stale || members.any(&MemberState::stale); }

config::Resources WorkloadState::resources() const {
  config::Resources amounts = policy.first->resources;
  amounts.insert(observed().resources.begin(), observed().resources.end());
  // A process need state no resources, nor a pod, but each can be counted.
  if (policy.scaled || policy.first->pool) {
    amounts[config::backends_resource] = 1;
  }
  return amounts;
}

Instant WorkloadState::resume_seniority() const {
  const Instant own = std::get<lifecycle::Dozing>(lifecycle).since;
  const Instant claim = members.needed_since();
  return claim == ObservedNeeds::firm ? own : std::min(own, claim);
}

Instant WorkloadState::dozes_at(const Scaler& by) const {
  if (may_doze_from == end_of_time || !keep_awake.reasons().empty() || !by.last_use()) {
    return end_of_time;
  }
  return std::max({may_doze_from, after(*by.last_use(), policy.doze_after),
                   by.pinned_until().value_or(Instant{})});
}

bool WorkloadState::dozes(const std::string& replica) const {
  const std::optional<DozeRecord>& record = doze ? doze : observed().doze;
  if (!record || !record->replicas.contains(replica)) {
    return false;
  }
  const auto& replicas = observed().replicas;
  const auto seen = std::ranges::find(replicas, replica, &Replica::key);
  if (seen != replicas.end()) {
    return seen->run == record->replicas.at(replica);
  }
  // The two may come from different watches.
  return members.any([&replica](const MemberState& m) { return m.listings.contains(replica); });
}

bool WorkloadState::has_dozers() const {
  const std::optional<DozeRecord>& record = doze ? doze : observed().doze;
  return record && std::ranges::any_of(record->replicas,
                                       [this](const auto& entry) { return dozes(entry.first); });
}

bool WorkloadState::has_strangers() const {
  return std::ranges::any_of(observed().replicas, [this](const Replica& replica) {
    return replica.running && !dozes(replica.key);
  });
}

bool WorkloadState::sealed() const {
  return dozing() || has_dozers() || (policy.scaled && traits().keeps_doze && !observed().synced);
}

bool WorkloadState::stoppable() const {
  using lifecycle::Dozing;
  if (!sealed()) {
    return true;
  }
  if (lifecycle::dozing_at<Dozing::Lost>(lifecycle)) {
    return !std::get<Dozing>(lifecycle).found_busy && (!has_strangers() || !starts.until());
  }
  // Only what was found idle, and has had no chance to work since, goes without a busy check.
  const bool idle = paused() || lifecycle::dozing_at<Dozing::Pausing>(lifecycle) ||
                    (resuming() && tenure() >= Tenure::ending);
  return idle && !resumes_before_stop && !has_strangers();
}

bool WorkloadState::any_ready() const {
  return members.any([](const MemberState& member) { return member.ready > 0; });
}

Tenure WorkloadState::tenure() const {
  Tenure most = members.all().empty() ? Tenure::retiring : Tenure::gone;
  for (const Member* member : members.all()) {
    most = std::min(most, member->state().tenure);
  }
  return most;
}

bool WorkloadState::outdated() const {
  return traits().owned &&
         members.any([](const MemberState& member) { return member.next_settings != nullptr; });
}

std::string WorkloadState::needs_obstacle() const {
  // Its other services may need the very dependant that waits for this one.
  if (members.any(
          [](const MemberState& m) { return m.needs.needed() && m.needs.obstacle.empty(); })) {
    return {};
  }
  const MemberState* waiting =
      members.find([](const MemberState& member) { return !member.needs.obstacle.empty(); });
  return waiting != nullptr ? waiting->needs.obstacle : "";
}

Usage WorkloadState::own_usage() const {
  return {.last_end = std::max(wanted_at, untraced_end),
          .last_end_unlisted = untraced_end,
          .waking = waking() || (wake_order && !dozing()),
          .pinned_until = keep_awake.pinned_until()};
}

void WorkloadState::poll_usage(std::function<void(const Usage&)> callback) const {
  members.poll_usage(own_usage(), observed().replicas, std::move(callback));
}

Log WorkloadState::log() const { return Log(policy.first->name); }

}  // namespace rouse::activator
