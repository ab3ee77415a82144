#include "activator/workload/environment.h"

#include <algorithm>
#include <utility>

#include "activator/workload/workload.h"

namespace rouse::activator {

Environment::Environment(Workloads& all, std::string name, std::unique_ptr<JobControl> jobs)
    : all_(all),
      name_(std::move(name)),
      jobs_(std::move(jobs)),
      reconcile_timer_(all.clock, [this] { reconcile(); }),
      deadline_timer_(all.clock, [this] { reconcile(); }),
      changed_at_(all.clock.now()),
      reopen_timer_(all.clock, [this] { reopen_peers(); }),
      survey_timer_(all.clock, [this] { survey(); }) {
  if (jobs_) {
    jobs_->on_change([this] { schedule(); });
  }
}

bool Environment::Seat::holds_up_others() const {
  return !attendance.settled() && is_awaited(workload->state());
}

bool Environment::Seat::in_view() const {
  return workload->state().synced() && !workload->state().stale();
}

void Environment::add(Workload& workload) {
  // A namespace is filled one workload at a time, so all that seemed parked may be only the first.
  for (Seat& seat : seats_) {
    seat.called = false;
  }
  workload.follow(terms_for(seats_.emplace_back(Seat{.workload = &workload, .open = open_})));
  if (descent_) {
    descent_->refusal = OrderRefusal{"its members have changed"};
  }
  schedule();
}

void Environment::remove(const Workload& workload) {
  std::erase_if(seats_, [&workload](const Seat& seat) { return seat.workload == &workload; });
  schedule();
}

void Environment::reconcile() {
  if (!empty()) {
    terminating_ = std::ranges::any_of(
        seats_, [](const Seat& seat) { return seat.workload->state().terminating; });
  }
  Instant next = end_of_time;
  std::erase_if(closed_by_, [this](const auto& entry) { return now() >= entry.second; });
  for (const auto& [peer, lapses] : closed_by_) {
    next = std::min(next, lapses);
  }
  next = std::min(next, sync_sleep());
  next = std::min(next, take_attendance());
  give_terms();
  if (jobs_) {
    jobs_->wish(wish());
  }
  deadline_timer_.start_at(next);
  if (finished()) {
    all_.sweep_soon();
  }
}

// Sizes, stored sizes and the Lease are learnt in any order. So what follows from them is worked
// out anew in each turn, and every peer keeps what it has seen for when it leads.
void Environment::sync_parking() {
  const bool up = any_up();
  for (Seat& seat : seats_) {
    seat.attendance.watch_size(seat.workload->state(), !closed_by_.empty() || may_stop(seat));
    // The leader has judged by then, and it may have been a sleep that this peer was not told of.
    if (!leading() && (closed() || !up)) {
      seat.attendance.forget_taken_down();
    }
    if (seat.attendance.taken_down() && leading() && !terminating_) {
      seat.workload->park();
    }
  }
  // While stored sizes cannot be read, those that sleep look parked too.
  const bool decides = !up && std::ranges::all_of(seats_, &Seat::in_view);
  const bool all_parked =
      std::ranges::all_of(seats_, [](const Seat& seat) { return seat.workload->parked(); });
  for (Seat& seat : seats_) {
    seat.called =
        (decides ? all_parked : seat.called) && seat.workload->state().size() == 0 && !descent_;
  }
}

Instant Environment::take_attendance() {
  sync_parking();
  const bool dormant = !any_up() && !wanted_up();
  if (dormant) {
    for (Seat& seat : seats_) {
      seat.attendance.expect();
    }
  }
  const Attendance::Roll roll{.first = !ever_open_,
                              .open = open_ && any_up(),
                              .closed = closed(),
                              .waking_since = dormant || closed()
                                                  ? std::nullopt
                                                  : std::optional(waking_since_.value_or(now()))};
  Instant next = end_of_time;
  for (Seat& seat : seats_) {
    next = std::min(next, seat.attendance.update(seat.workload->state(), parked(seat), roll));
  }
  waking_since_ = settled() ? std::nullopt : roll.waking_since;
  sync_openings(!closed() && !dormant);
  return next;
}

// A member's own gates know best when it can take a request, so it waits only for the others.
void Environment::sync_openings(bool may_open) {
  const auto missing = std::ranges::count_if(seats_, &Seat::holds_up_others);
  for (Seat& seat : seats_) {
    seat.open = may_open && missing == (seat.holds_up_others() ? 1 : 0);
  }
  const bool open = may_open && missing == 0;
  if (std::exchange(open_, open) != open) {
    changed_at_ = now();
  }
  ever_open_ = ever_open_ || open;
}

void Environment::give_terms() {
  const bool wanted = wanted_up();
  const bool asleep = closed() || (!wanted && !any_up() && running_job() == nullptr);
  for (const Seat& seat : seats_) {
    using enum lifecycle::Demand;
    const WorkloadState& workload = seat.workload->state();
    EnvironmentTerms terms = terms_for(seat);
    if (!terminating_ && (asleep || parked(seat))) {
      terms.passage = EnvironmentTerms::Passage::asleep;
    }
    const bool needed = workload.members.needed_since() != end_of_time;
    // One that has not been observed yet may turn out to be parked.
    if (wanted && workload.synced() && (!parked(seat) || needed)) {
      const Attendance& attendance = seat.attendance;
      const bool down = workload.observed().size == 0U;
      if (attendance.excused()) {
        terms.demand = down ? standing : none;
      } else if (down || !attendance.settled()) {
        terms.demand = urgent;
      }
    }
    seat.workload->follow(std::move(terms));
  }
}

EnvironmentTerms Environment::terms_for(const Seat& seat) const {
  using enum EnvironmentTerms::Passage;
  EnvironmentTerms terms{.name = name_,
                         .passage = seat.open || terminating_ ? open : members_only,
                         .waking_since = seat.open ? std::nullopt : waking_since_,
                         .closed = closed(),
                         .idle_at = idle_at_,
                         .asked_at = due_since_,
                         .may_stop = may_stop(seat)};
  if (descent_ && descent_->stage >= Descent::Stage::callers) {
    terms.calls_count_until = after(descent_->stage_began, all_.drain_timeout);
  } else if (descent_ && descent_->order) {
    terms.calls_count_until = descent_->order->deadline;
  } else {
    terms.calls_count_until = after(due_since_, std::max(all_.drain_timeout, retention_));
  }
  if (descent_) {
    terms.asked_at = descent_->stage_began;
  }
  return terms;
}

// A Job that ran before its services were ready would fail. But whoever pins an environment may be
// about to uninstall rouse, and cannot wait for a member that does not start.
JobControl::Wish Environment::wish() const {
  using enum JobControl::Wish;
  const auto pinned = [](const Seat& seat) {
    return seat.workload->state().keep_awake.find(KeepAwake::Kind::pin) != nullptr;
  };
  if (!leading() || terminating_) {
    return none;
  }
  if (descent_) {
    return suspended;
  }
  if (empty() || (any_up() && open_) || std::ranges::any_of(seats_, pinned)) {
    return resumed;
  }
  return any_up() || wanted_up() || !std::ranges::all_of(seats_, &Seat::in_view) ? none : suspended;
}

std::optional<OrderRefusal> Environment::wake(const Visit& visit, std::optional<Duration> pin) {
  std::optional<OrderRefusal> refusal = OrderRefusal{"it has no member to wake"};
  for (const Seat& seat : seats_) {
    if (!parked(seat)) {
      const auto own =
          seat.workload->wake({.service = seat.workload->title(), .visit = visit}, pin);
      refusal = refusal ? own : std::nullopt;
    }
  }
  reconcile();
  return refusal;
}

bool Environment::finished() const {
  const bool resumed = jobs().synced && jobs().settled && jobs().suspended.empty();
  return empty() && (resumed || terminating_) && !descent_ && inspectors_.empty();
}

Instant Environment::now() const { return all_.clock.now(); }

bool Environment::leading() const { return all_.peers == nullptr || all_.peers->leading(); }

bool Environment::any_up() const {
  return std::ranges::any_of(seats_, [](const Seat& seat) {
    return seat.workload->state().size() > 0 || seat.workload->state().observed().resizing;
  });
}

bool Environment::has_cause_to_wake() const {
  return std::ranges::any_of(seats_, [](const Seat& seat) {
    return seat.workload->demand().own_want().urgency != lifecycle::Demand::none;
  });
}

// Any other peer may still see a size that the leader has just taken away.
bool Environment::wanted_up() const {
  return !closed() && !terminating_ &&
         (has_cause_to_wake() || (leading() && (any_up() || running_job() != nullptr)));
}

bool Environment::settled() const {
  return std::ranges::all_of(seats_, [](const Seat& seat) { return seat.attendance.settled(); });
}

bool Environment::parked(const Seat& seat) {
  return !seat.called && (seat.attendance.taken_down() || seat.workload->parked());
}

const ObservedJobs& Environment::jobs() const {
  static const ObservedJobs no_jobs{.synced = true};
  return jobs_ ? jobs_->observed() : no_jobs;
}

const std::string* Environment::running_job() const {
  const auto job = std::ranges::find_if(jobs().running, [this](const std::string& name) {
    return std::ranges::find(jobs_passed_over_, name) == jobs_passed_over_.end();
  });
  return job == jobs().running.end() ? nullptr : &*job;
}

}  // namespace rouse::activator
