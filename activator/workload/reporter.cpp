#include "activator/workload/reporter.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "activator/status/clauses.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

std::string faulty_annotation_of(const Members& members) {
  for (const Member* member : members.all()) {
    const auto& tenancy = member->state().settings->tenancy;
    if (tenancy && !tenancy->faulty_annotation.empty()) {
      return tenancy->faulty_annotation;
    }
  }
  return {};
}

}  // namespace

Reporter::Preview::Preview(const WorkloadState& workload, const MakeChecks& make_checks)
    : workload_(workload),
      work_(workload, make_checks, [this] { timer_.start_soon(); }),
      timer_(workload.clock, [this] { read(); }) {}

void Reporter::Preview::refresh() {
  work_.sync();
  if (workload_.now() >= after(asked_at_, monitor().interval())) {
    asked_at_ = workload_.now();
  }
  read();
}

// A rate needs a second sample, which is taken in time for the next look.
void Reporter::Preview::read() {
  if (const Instant again = work_.read_serving({}, asked_at_);
      again < asked_at_ + std::min<Duration>(monitor().interval(), 1s)) {
    timer_.start_at(again);
  }
}

void Reporter::add_to(Status& status, const Usage& usage, Audience audience) {
  const auto& [workload, work, drain, pool, sizer, waker] = parts_;
  const ObservedScale& observed = workload.observed();
  const config::Scale& scale = workload.scaler.scale();
  // One that another autoscaler keeps at 0 is not rouse's to wake.
  if (!workload.name.empty() &&
      !(observed.shrink_ban && observed.failure && workload.size() == 0)) {
    status.workload_size = observed.size;
  }
  status.desired = workload.waking() ? std::max(workload.size(), sizer.wake_size())
                                     : observed.size.value_or(status.ready);
  status.stopping = observed.stopping;
  status.unschedulable = observed.unschedulable;
  const auto placed = [](const Replica& replica) {
    return replica.running || !replica.node.empty();
  };
  status.placed =
      static_cast<unsigned>(std::ranges::count_if(observed.replicas, placed)) + observed.stopping;
  status.synced = workload.synced();
  status.stale = workload.stale();
  status.out_of_reach = observed.out_of_reach;
  if (const auto* backoff = std::get_if<lifecycle::Backoff>(&workload.lifecycle)) {
    status.retry_at = backoff->retry_at;
  }
  if (workload.outdated()) {
    status.change_awaits =
        drain.holdback().empty() ? "its backends are being drained" : drain.holdback();
  }
  status.first_of_workload = workload.policy.first->name == status.settings->name;
  status.workload = workload.name;
  status.scale = scale;
  status.last_retention = workload.scaler.last_retention();
  status.in_use = usage.active();
  status.load = sizer.load().recent;
  status.wanted = scale.max ? std::max(sizer.wanted(), status.in_use ? 1U : 0U) : status.desired;
  status.removed = sizer.removed();
  status.holdback = drain.holdback();
  status.shrink_ban = observed.shrink_ban ? observed.shrink_ban->message : "";
  status.faulty_annotation = faulty_annotation_of(workload.members);
  status.autoscaler = workload.policy.scale.max ? observed.autoscaler : "";
  status.conflicting_manager = conflicting_manager();
  status.devices = observed.devices.meant;
  status.pool_limit = pool.most_backends();
  status.pool_obstacle = waker.pool_obstacle();
  status.successor = pool.successor();
  if (!workload.leading()) {
    status.leader = workload.peers->leader();
  }
  for (const KeepAwake::Reason& reason : workload.keep_awake.reasons()) {
    using enum KeepAwake::Kind;
    if (reason.kind == schedule) {
      status.scheduled_until = reason.until;
    }
    if (status.kept_up_by.empty() && reason.kind != min && reason.kind != pin) {
      status.kept_up_by = reason.name;
    }
  }
  if (status.kept_up_by.empty() && workload.scaler.kept()) {
    status.kept_up_by = workload.members.dozing_dependant() + ", which dozes and needs it";
  }
  status.usage.waking = status.usage.waking || workload.wake_order;
  if (workload.policy.scaled) {
    add_readings(status, audience);
    add_forecast(status, usage);
  }
}

Outlook Reporter::outlook(const Usage& usage, Audience audience) {
  const WorkloadState& workload = parts_.workload;
  const std::string& name = workload.policy.first->name;
  if (workload.size() == 0) {
    return {};
  }
  refresh_preview(audience);
  if (const std::string key = faulty_annotation_of(workload.members); !key.empty()) {
    return {end_of_time, fmt::format("{} has the faulty annotation rouse/{}", name, key)};
  }
  if (workload.scaler.last_retention() == never) {
    return {end_of_time, name + " has a retention of never"};
  }
  for (const Replica& replica : workload.observed().replicas) {
    if (const Reading* reading = busy_reading(replica.key)) {
      return {end_of_time, fmt::format("{} is busy ({})", name, reading->detail)};
    }
  }
  if (workload.scaler.kept()) {
    return {end_of_time, fmt::format("{} is kept up by {}, which dozes and needs it", name,
                                     workload.members.dozing_dependant())};
  }
  if (usage.active()) {
    return {end_of_time,
            name + " has a request" + clause(": ", oldest_request_clause(usage, workload.now()))};
  }
  Scaler scaler = workload.scaler;
  parts_.drain.note_use(usage, scaler);
  const Instant idle_at = scaler.own_idle_at();
  for (const KeepAwake::Reason& reason : workload.keep_awake.reasons()) {
    if (reason.kind == KeepAwake::Kind::start || reason.until >= idle_at) {
      return {reason.kind == KeepAwake::Kind::start ? end_of_time : reason.until,
              fmt::format("{} is kept up by {}", name, reason.name)};
    }
  }
  const Instant used_at = scaler.last_use().value_or(workload.now());
  // A request counts for a little more, so that it is named rather than the wake that it caused.
  if (const auto& visit = usage.last_visit; visit && usage.last_end >= used_at) {
    return {after(idle_at, 1us), fmt::format("{} had {} {} ago", name, summary_of(*visit),
                                             describe(workload.now() - visit->time))};
  }
  return {idle_at, fmt::format("{} was started or at work {} ago", name,
                               describe(std::max<Duration>(workload.now() - used_at, 0s)))};
}

void Reporter::refresh_preview(Audience audience) {
  if (parts_.workload.size() == 0 || parts_.workload.paused()) {
    preview_.reset();
  } else if (audience == Audience::person && parts_.work.monitor().enabled()) {
    if (!preview_) {
      preview_ = std::make_unique<Preview>(parts_.workload, make_checks_);
    }
    preview_->refresh();
  }
}

void Reporter::add_readings(Status& status, Audience audience) {
  const BusyMonitor& monitor = parts_.work.monitor();
  refresh_preview(audience);
  for (BackendStatus& backend : status.backends) {
    const Reading* reading = busy_reading(backend.replica);
    backend.busy = reading != nullptr ? reading->detail : "";
    backend.shows_work = reading != nullptr && reading->verdict == Reading::Verdict::busy;
    backend.last_busy = monitor.last_busy(backend.replica);
  }
  status.checks = monitor.tally();
  // Only of pods is it known whether they have a GPU.
  const bool has_gpu = parts_.workload.traits().owned ||
                       std::ranges::any_of(parts_.workload.observed().replicas, &Replica::has_gpu);
  status.checks_passed_over = monitor.passed_over(has_gpu);
  // The workload's own monitor knows of some only once a removal is near.
  if (preview_ &&
      preview_->monitor().passed_over(has_gpu).size() > status.checks_passed_over.size()) {
    status.checks_passed_over = preview_->monitor().passed_over(has_gpu);
  }
}

const Reading* Reporter::busy_reading(const std::string& replica) const {
  const Reading* reading = parts_.work.monitor().busy_reading(replica);
  return reading == nullptr && preview_ ? preview_->monitor().busy_reading(replica) : reading;
}

void Reporter::warn_of_lost_work() const {
  for (const Replica& replica : parts_.workload.observed().replicas) {
    if (const Reading* reading = busy_reading(replica.key)) {
      parts_.workload.log().warn("stopping {}, although it is busy ({})", replica.name,
                                 reading->detail);
    }
  }
}

void Reporter::add_forecast(Status& status, const Usage& usage) const {
  const WorkloadState& workload = parts_.workload;
  const unsigned size = workload.size();
  if (size == 0) {
    return;
  }
  const KeepAwake::Reason* pin = workload.keep_awake.find(KeepAwake::Kind::pin);
  if (pin != nullptr && pin->until > after(status.scheduled_until.value_or(status.time), 1ms)) {
    status.pinned_until = pin->until;
  }
  Scaler scaler = workload.scaler;
  parts_.drain.note_use(usage, scaler);
  if (const Instant time = scaler.falls_below(size);
      status.scale.max && size > 1 && time != end_of_time) {
    status.shrinks_at = time;
  }
  const auto holds = [&workload](KeepAwake::Kind kind) {
    return workload.keep_awake.find(kind) != nullptr;
  };
  using Kind = KeepAwake::Kind;
  const bool idle = (status.state == State::awake || status.state == State::dozing) &&
                    !status.in_use && !parts_.work.monitor().any_busy();
  if (const Instant time = workload.dozes_at(scaler); idle && time < scaler.idle_at()) {
    status.doze.due = time;
  }
  if (idle && !holds(Kind::min) && !holds(Kind::needed) && !holds(Kind::start) &&
      status.shrink_ban.empty() && scaler.idle_at() != end_of_time) {
    status.sleeps_at = scaler.idle_at();
  }
}

std::vector<Event> Reporter::new_warnings() {
  std::vector<Event> holding = warnings();
  const std::set<std::string> before = std::exchange(warned_, {});
  for (const Event& warning : holding) {
    warned_.insert(warning.reason);
  }
  std::erase_if(holding,
                [&before](const Event& warning) { return before.contains(warning.reason); });
  return holding;
}

std::vector<Event> Reporter::warnings() const {
  const WorkloadState& workload = parts_.workload;
  const ObservedScale& observed = workload.observed();
  std::vector<Event> all;
  const auto warn = [&all](std::string reason, std::string message) {
    all.push_back({.warning = true, .reason = std::move(reason), .message = std::move(message)});
  };
  if (observed.shrink_ban) {
    warn(observed.shrink_ban->reason, "it is not put to sleep: " + observed.shrink_ban->message);
  }
  if (workload.policy.scale.max && !observed.autoscaler.empty()) {
    warn("OtherAutoscaler", describe_autoscaler(observed.autoscaler));
  }
  if (const std::string manager = conflicting_manager(); !manager.empty()) {
    warn("SizeUndone", describe_conflicting_manager(manager));
  }
  if (parts_.drain.doubt_lasts()) {
    warn("ReplicaSilent", "it stays up for now: " + parts_.drain.holdback());
  }
  if (const std::string& overdue = workload.starts.overdue(); !overdue.empty()) {
    warn("StartOverdue",
         fmt::format("{} is not ready after ready.timeout ({}), and no longer keeps it up", overdue,
                     describe(workload.policy.ready_timeout)));
  }
  if (parts_.drain.reason() == DrainReason::unresponsive) {
    warn("BackendUnresponsive",
         "a backend has stopped answering, and is replaced once it is not busy");
  }
  if (const Replica* busy = parts_.work.busy_replica()) {
    const Reading& reading = *parts_.work.monitor().busy_reading(busy->key);
    if (parts_.drain.reason() == DrainReason::removal) {
      warn("StillBusy",
           fmt::format("waiting to stop {}, which is busy ({})", busy->name, reading.detail));
    } else if (reading.verdict == Reading::Verdict::failed) {
      warn("BusyCheckFailed", fmt::format("{} counts as busy: {}", busy->name, reading.detail));
    }
  }
  return all;
}

// A peer wakes what rouse has put to sleep, but never turns back a growth.
std::string Reporter::conflicting_manager() const {
  const ObservedScale& observed = parts_.workload.observed();
  const bool may_be_peer = observed.may_be_sized_by_rouse && parts_.workload.peers != nullptr;
  return may_be_peer && !parts_.sizer.growth_undone() ? "" : observed.conflicting_manager;
}

}  // namespace rouse::activator
