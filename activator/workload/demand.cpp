#include "activator/workload/demand.h"

#include <algorithm>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

// A peer repeats that it waits several times within this.
constexpr Duration peer_wait_life = 2s;
// Long enough for a service that takes another's place to find the workload.
constexpr Duration release_delay = 1s;
constexpr unsigned most_release_failures = 3;
constexpr Duration callers_poll_interval = 200ms;
// A visitor who has the waiting page has no request held until it reloads.
constexpr Duration page_reload_grace = 3s;

}  // namespace

bool Demand::wakeable() const {
  if (workload_.terminating) {
    return false;
  }
  // A service that has been removed is still woken for the requests that it has.
  return releasing() || workload_.members.any([](const MemberState& member) {
    return member.settings->scaled() && member.tenure <= Tenure::retiring;
  });
}

Demand::Want Demand::want() const {
  const auto& terms = workload_.environment;
  if (terms && terms->closed) {
    return {};
  }
  Want own = own_want();
  if (!terms || own.urgency >= terms->demand) {
    return own;
  }
  return {terms->demand,
          {.service = workload_.policy.first->name, .reason = "its environment " + terms->name}};
}

Demand::Want Demand::own_want() const {
  // No start would help the requests of a service that cannot find its port.
  const bool some_can_serve = workload_.members.any(std::not_fn(&MemberState::failure));
  const MemberState* caller = workload_.members.find([some_can_serve](const MemberState& member) {
    return member.demand && (!member.failure || !some_can_serve);
  });
  if (caller != nullptr && wakeable()) {
    return {lifecycle::Demand::urgent,
            {.service = caller->settings->name, .visit = caller->demand}};
  }
  return want_beside_requests();
}

Demand::Want Demand::want_beside_requests() const {
  using enum lifecycle::Demand;
  using Kind = KeepAwake::Kind;
  const auto because = [this](lifecycle::Demand urgency, std::string reason) {
    return Want{urgency, {.service = workload_.policy.first->name, .reason = std::move(reason)}};
  };
  if (workload_.wake_order) {
    return {urgent, *workload_.wake_order};
  }
  if (!wakeable() || !workload_.observed().size) {
    return {};
  }
  if (restart_ == DrainReason::restart) {
    return because(urgent, "rouse restart");
  }
  if (restart_) {
    return because(urgent, restart_ == DrainReason::outdated ? "its new settings"
                                                             : "a backend that stopped answering");
  }
  if (release_at_ && workload_.now() >= *release_at_) {
    return because(urgent, "the end of its scaling");
  }
  if (workload_.now() < peer_waits_until_) {
    return because(urgent, "another replica");
  }
  if (const KeepAwake::Reason* needed = workload_.keep_awake.find(Kind::needed)) {
    return because(urgent, needed->name);
  }
  for (const KeepAwake::Reason& reason : workload_.keep_awake.reasons()) {
    // A peer may see the size fall before it sees that the same order has dropped the pin.
    const bool wakes = reason.kind == Kind::pin ? workload_.leading() : reason.kind != Kind::start;
    if (wakes && workload_.policy.scaled) {
      return because(standing, reason.name);
    }
  }
  return {};
}

void Demand::note_peer_waits() { peer_waits_until_ = workload_.now() + peer_wait_life; }

void Demand::forget() {
  peer_waits_until_ = {};
  if (!workload_.outdated()) {
    restart_.reset();
  }
  callers_.reset();
}

void Demand::release() { release_at_ = workload_.now() + release_delay; }

bool Demand::owes_wake() const {
  return releasing() &&
         (workload_.observed().size == 0U || workload_.observed().resizing || workload_.dozing());
}

Instant Demand::sync_release() {
  if (workload_.policy.scaled || workload_.terminating) {
    release_at_.reset();
  }
  if (!release_at_ || workload_.now() < *release_at_) {
    return release_at_.value_or(end_of_time);
  }
  const auto* backoff = std::get_if<lifecycle::Backoff>(&workload_.lifecycle);
  const bool hopeless = backoff != nullptr && backoff->streak.failed_wakes >= most_release_failures;
  const bool at_rest = !workload_.stale() && !workload_.observed().resizing &&
                       !std::holds_alternative<lifecycle::Draining>(workload_.lifecycle) &&
                       !workload_.waking() && !workload_.sealed();
  if (at_rest && (workload_.observed().size != 0U || hopeless)) {
    if (workload_.observed().size == 0U) {
      const auto& failure = workload_.observed().failure;
      workload_.log().error("rouse no longer scales {}, and could not wake it: {}", workload_.name,
                            failure ? failure->cause : "its wakes have failed");
    }
    release_at_.reset();
    on_change_();
  }
  return end_of_time;
}

bool Demand::deserted() const {
  const bool shows_page = workload_.members.any(
      [](const MemberState& member) { return member.settings->hold.page.shown; });
  return callers_ && !workload_.environment &&
         want_beside_requests().urgency == lifecycle::Demand::none &&
         callers_->none_since <= workload_.now() - (shows_page ? page_reload_grace : 0s);
}

Instant Demand::watch_callers() {
  if (!callers_) {
    callers_ = std::make_unique<Callers>();
  }
  Callers& callers = *callers_;
  if (workload_.now() >= callers.next_poll) {
    callers.next_poll = workload_.now() + callers_poll_interval;
    workload_.poll_usage(callers.lifeline.guard([this, &callers](const Usage& usage) {
      callers.none_since =
          usage.held > 0 ? end_of_time : std::min(callers.none_since, workload_.now());
      if (usage.held == 0) {
        on_change_();
      }
    }));
  }
  return callers.next_poll;
}

}  // namespace rouse::activator
