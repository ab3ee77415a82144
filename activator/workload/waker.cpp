#include "activator/workload/waker.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

// A peer that does not lead keeps asking for room in a pool.
constexpr Duration room_reminder = 500ms;
// How long it asks on behalf of a workload that rouse has stopped scaling.
constexpr Duration release_wait = 2min;
// A client that gives up and tries again within this keeps its place in a pool's queue.
constexpr Duration place_kept_for = 10s;

}  // namespace

Waker::Waker(WorkloadState& workload, Demand& demand, const Sizer& sizer, const Drain& drain,
             PoolMember& pool, Callbacks callbacks)
    : workload_(workload),
      demand_(demand),
      sizer_(sizer),
      drain_(drain),
      pool_(pool),
      callbacks_(std::move(callbacks)) {}

Instant Waker::reconcile() {
  const Instant now = workload_.now();
  // Nobody is evicted for a caller who has left.
  if (waits_for_room() && demand_.deserted()) {
    workload_.log().info("the wake is called off, since nobody waits for it any more");
    deserted_ = {.at = now, .seniority = seniority()};
    cancel();
  }
  if (workload_.waking() && workload_.outdated()) {
    demand_.note_restart(DrainReason::outdated);
  }
  while (true) {
    if (wait_) {
      // It only ever moves forward, or each failure in a chain of needs would touch all the rest.
      const Instant claim = workload_.members.needed_since();
      wait_->seniority = std::min(wait_->seniority, claim == ObservedNeeds::firm ? now : claim);
    }
    lifecycle::Observed observed = observe();
    observed.granted = claim_room();
    const lifecycle::Step step = lifecycle::step(workload_.lifecycle, observed, now);
    const bool moved = step.state.index() != workload_.lifecycle.index();
    take(step);
    if (!moved) {
      return waits_for_room()
                 ? std::min({step.again_at, demand_.watch_callers(), now + room_reminder})
                 : step.again_at;
    }
    workload_.members.sync();
  }
}

void Waker::cancel() {
  take(lifecycle::cancel(workload_.lifecycle, observe()));
  workload_.wake_order.reset();
  demand_.forget();
  workload_.members.sync();
}

void Waker::resume(Instant started) {
  const lifecycle::Attempt attempt{.began = started, .timed_from = started, .resizes = 1};
  take({lifecycle::Starting{.attempt = attempt,
                            .behind_predecessor = workload_.observed().stopping > 0},
        lifecycle::Begin{}});
}

lifecycle::Observed Waker::observe() const {
  const ObservedScale& observed = workload_.observed();
  // With no service left to probe it, a release is over once the size has been set.
  const bool released = workload_.members.all().empty() && observed.size > 0U && !observed.resizing;
  return {.size = observed.size,
          .resizing = observed.resizing,
          .has_replicas = !observed.replicas.empty(),
          .has_stopping = observed.stopping > 0,
          .failure = observed.failure.has_value(),
          .exits = observed.exits,
          .exit_lag = observed.exit_lag,
          .owned = workload_.traits().owned,
          .sized_by_peer = observed.may_be_sized_by_rouse && workload_.peers != nullptr,
          .ready = workload_.any_ready() || released,
          .drain = drain_.phase(),
          .demand = demand_.want().urgency,
          .barred =
              workload_.outdated() || workload_.terminating || workload_.tenure() >= Tenure::ending,
          .futile = futility().has_value(),
          .last_start = last_start_,
          .ready_timeout = workload_.policy.ready_timeout};
}

// Why the wake that is under way cannot succeed, if that is so.
std::optional<WakeEvent::Failed> Waker::futility() const {
  const lifecycle::Attempt* attempt = lifecycle::attempt_of(workload_.lifecycle);
  if (attempt == nullptr) {
    return std::nullopt;
  }
  const auto& members = workload_.members;
  if (!members.all().empty() && !members.any(std::not_fn(&MemberState::failure))) {
    return {{.failure = *members.all().front()->state().failure}};
  }
  if (!queued() || workload_.observed().size != 0U) {
    return std::nullopt;
  }
  if (wait_ && wait_->defect) {
    return {{.failure = *wait_->defect}};
  }
  if (const MemberState* dependant = members.find([attempt](const MemberState& member) {
        return member.needs.failure && member.needs.failure->time >= attempt->began;
      })) {
    return {{.failure = dependant->needs.failure->failure}};
  }
  if (pool_.most_backends() == 0U) {
    return {{.result = Wake::Result::unschedulable,
             .failure = {.cause = fmt::format("one backend asks for more than the pool {} has",
                                              workload_.policy.first->pool.value_or(""))}}};
  }
  return std::nullopt;
}

// The size that may be asked for now. Needs come first, so that no room is taken while they start.
unsigned Waker::claim_room() {
  const ObservedScale& observed = workload_.observed();
  if (!queued() || observed.size != 0U || observed.resizing || !wait_->checked || futility() ||
      !workload_.needs_obstacle().empty()) {
    return 0;
  }
  // Room that was granted now would be kept from others, and might be gone when it is used.
  const lifecycle::Attempt& attempt = *lifecycle::attempt_of(workload_.lifecycle);
  if (lifecycle::paused(attempt, demand_.want().urgency, workload_.now())) {
    return 0;
  }
  if (!pool_.pooled() || workload_.leading()) {
    return pool_.claim_for_wake(sizer_.wake_size(), wait_->seniority);
  }
  pool_.drop_claim();  // From when it led.
  // The leader may have let go of a removed member already, and would never answer.
  const bool owed = workload_.members.any(
      [](const MemberState& member) { return member.demand || member.needs.needed(); });
  if (!workload_.policy.scaled && workload_.tenure() == Tenure::retiring && owed) {
    return 1;
  }
  // The same goes for a release, but a leader that still has the member gets time to find room.
  if (demand_.releasing() &&
      (attempt.streak.failed_wakes > 0 || workload_.now() >= attempt.began + release_wait)) {
    return sizer_.wake_size();
  }
  workload_.peers->share(workload_.name, {.load = sizer_.load(), .waits = true});
  return 0;
}

bool Waker::waits_for_room() const {
  if (!queued() || workload_.observed().size != 0U) {
    return false;
  }
  if (workload_.needs_obstacle().empty()) {
    return pool_.pooled() && (pool_.waiting() || !workload_.leading());
  }
  return workload_.members.any([](const MemberState& m) { return m.needs.waits_for_room; });
}

std::string Waker::pool_obstacle() const {
  if (pool_.pooled() && !workload_.leading() && queued()) {
    return fmt::format("it waits for the leader to find room in the pool {}",
                       workload_.policy.first->pool.value_or(""));
  }
  return pool_.obstacle();
}

void Waker::take(const lifecycle::Step& step) {
  if (const auto* failure = std::get_if<lifecycle::Fail>(&step.action)) {
    // It is worded by the state that it ends.
    fail(*failure, futility());
    workload_.lifecycle = step.state;
    return;
  }
  workload_.lifecycle = step.state;
  if (const auto* began = std::get_if<lifecycle::Begin>(&step.action)) {
    begin(*began);
  } else if (const auto* resize = std::get_if<lifecycle::Resize>(&step.action)) {
    last_start_ = workload_.now();
    callbacks_.resize(resize->to);
  } else if (const auto* success = std::get_if<lifecycle::Succeed>(&step.action)) {
    succeed(*success);
  } else if (std::holds_alternative<lifecycle::Drop>(step.action)) {
    end({WakeEvent::Dropped{}});
  }
}

void Waker::begin(const lifecycle::Begin& action) {
  using Kind = lifecycle::Attempt::Kind;
  const Instant now = workload_.now();
  Demand::Want want = demand_.want();
  if (want.urgency != lifecycle::Demand::urgent) {
    const Kind kind = lifecycle::attempt_of(workload_.lifecycle)->kind;
    want.cause.service = workload_.policy.first->name;
    if (kind != Kind::wake) {
      want.cause.reason =
          kind == Kind::found ? "a backend that was found running" : "a backend that has ended";
    }
  }
  for (Member* member : workload_.members.all()) {
    member->record({WakeEvent::Began{.cause = want.cause, .ours = action.ours}});
  }
  workload_.scaler.resume();
  wait_ = std::make_unique<Wait>();
  Wait& wait = *wait_;
  wait.seniority = now < deserted_.at + place_kept_for ? deserted_.seniority : now;
  // Elsewhere the start itself tells as much, and at no cost to others.
  wait.checked = !pool_.pooled() && workload_.needs_obstacle().empty();
  if (!wait.checked) {
    callbacks_.preflight(wait.lifeline.guard([this, &wait](const std::optional<Failure>& defect) {
      wait.checked = true;
      wait.defect = defect;
      callbacks_.on_change();
    }));
  }
}

void Waker::succeed(const lifecycle::Succeed& action) {
  std::string address = "its new size";
  for (const Member* member : workload_.members.all()) {
    for (const auto& [replica, listing] : member->state().listings) {
      address = listing.ready ? listing.address.text() : address;
    }
  }
  end({WakeEvent::Succeeded{address}});
  deserted_ = {};
  // A replacement restarts no clock, or a backend that keeps dying would never sleep.
  if (action.attempt.kind != lifecycle::Attempt::Kind::replacement) {
    callbacks_.on_awake();
  }
}

void Waker::fail(const lifecycle::Fail& action, std::optional<WakeEvent::Failed> futile) {
  using Why = lifecycle::Fail::Why;
  using enum Wake::Result;
  const ObservedScale& observed = workload_.observed();
  const std::string waited = describe(workload_.now() - action.attempt.began);
  const bool may_stop = action.attempt.kind != lifecycle::Attempt::Kind::found;
  WakeEvent::Failed failed;
  if (action.why == Why::futile) {
    failed = std::move(*futile);
  } else if (action.why == Why::failure) {
    failed.failure = *observed.failure;
  } else if (action.why == Why::not_started) {
    const std::string need = workload_.needs_obstacle();
    failed = {need.empty() ? unschedulable : timeout,
              {.cause = fmt::format("not started after {}: {}", waited,
                                    need.empty() ? pool_obstacle() : need)}};
  } else {
    const std::string obstacle = start_obstacle();
    const std::string cause =
        fmt::format("not ready after {}{}{}", waited, obstacle.empty() ? "" : ": ", obstacle);
    const bool no_room = observed.unschedulable > 0 && observed.unschedulable >= observed.size;
    if (may_stop) {
      callbacks_.give_up(cause);
    }
    failed = {no_room ? unschedulable : timeout,
              observed.failure.value_or(Failure{.cause = cause})};
  }
  end({std::move(failed)});
  if (may_stop) {
    callbacks_.on_failed();
  }
}

std::string Waker::start_obstacle() const {
  const MemberState* hindered =
      workload_.members.find([](const MemberState& member) { return !member.obstacle.empty(); });
  return hindered != nullptr ? hindered->obstacle : workload_.observed().obstacle;
}

void Waker::end(const WakeEvent& event) {
  for (Member* member : workload_.members.all()) {
    member->record(event);
  }
  wait_.reset();
  workload_.wake_order.reset();
  demand_.forget();
}

}  // namespace rouse::activator
