#include "activator/simulation/refusal_judge.h"

#include <algorithm>
#include <ranges>

#include "config/model/service.h"

namespace rouse::activator::simulation {
namespace {

// These are from docs/reference/waking.md.
constexpr Duration failing_shown_for = 5min;
constexpr Duration connect_retry = 250ms;
// The longest that a wake rests between two obstacles, as it does after a write that conflicts.
constexpr Duration longest_pause = 1s;
// No obstacle of any scenario lasts this long.
constexpr Duration longest_wait = 5min;

bool occupied(const Fleet& fleet) {
  return fleet.size() > 0 || !fleet.pods().empty() || fleet.in_flux();
}

}  // namespace

RefusalJudge::RefusalJudge(World& world, const Plan& plan, Fleets& fleets, const Watches& watches,
                           const Mesh& mesh)
    : world_(world), plan_(plan), mesh_(mesh), tight_limits_(plan.tight_limits) {
  for (const config::Service& service : plan.services) {
    const std::string workload = workload_of(service.name);
    Record& record = records_[workload];
    record.fleet = &fleets.at(workload);
    record.watch = watches.contains(workload) ? &watches.at(workload) : nullptr;
    record.ready_timeout = std::min(record.ready_timeout, service.ready.timeout);
    for (const std::string& need : service.needs) {
      record.need = &records_[need];
    }
  }
}

void RefusalJudge::observe() {
  for (auto& [workload, record] : records_) {
    observe_readiness(record);
    if (tight_limits_) {
      observe_obstacles(record);
    }
    observe_causes(record);
  }
  last_step_ = world_.caught_up_at();
}

void RefusalJudge::observe_readiness(Record& record) const {
  const Fleet& fleet = *record.fleet;
  record.cold = record.cold || fleet.size() == 0 || fleet.on_record();
  if (fleet.size() == 0 || !fleet.any_ready() || fleet.in_flux()) {
    record.ready_since.reset();
    record.unready_at = world_.now();
    return;
  }
  record.ready_since = record.ready_since.value_or(world_.now());
  record.next_wake = {};
  // Once rouse has had the time to notice, all that went before is over.
  if (*record.ready_since < world_.caught_up_at()) {
    record.cold = false;
    record.wake_blocked_since.reset();
    record.cause_at.reset();
    record.back_offs.reset();
    record.refuses_until = {};
  }
}

void RefusalJudge::observe_obstacles(Record& record) const {
  if (record.wake_blocked_at + longest_pause < last_step_) {
    record.wake_blocked_since.reset();
  }
  if (!record.ready_since && blocks_wake(record)) {
    record.wake_blocked_since = record.wake_blocked_since.value_or(last_step_);
    record.wake_blocked_at = world_.now();
    record.request_blocked_at = world_.now();
  } else if (blocks_requests(record)) {
    record.request_blocked_at = world_.now();
  }
}

void RefusalJudge::observe_causes(Record& record) const {
  const Instant now = world_.now();
  const auto fresh = [this](const Record* it) {
    return it != nullptr && it->cause_at >= world_.caught_up_at();
  };
  const bool crashes = record.cold && record.watch != nullptr && record.watch->seen().scale.failure;
  const bool overdue = record.wake_blocked_since && lately(record.wake_blocked_at) &&
                       now - *record.wake_blocked_since >= record.ready_timeout;
  if (crashes || overdue || (!record.ready_since && fresh(record.need))) {
    note_cause(record);
  } else if (fresh(&record)) {
    // The back-off begins only when rouse has got round to it.
    begin_back_off(record);
  }
}

void RefusalJudge::note_cause_to_fail(const std::string& workload) {
  note_cause(records_.at(workload));
}

void RefusalJudge::note_cause(Record& record) const {
  const Instant now = world_.now();
  if (now >= record.next_wake) {
    record.back_off = record.back_offs.next();
    record.next_wake = now + record.back_off;
  }
  record.cause_at = now;
  begin_back_off(record);
}

void RefusalJudge::begin_back_off(Record& record) const {
  record.refuses_until = world_.now() + record.back_off;
  record.fleet->backs_off_until = std::max(record.fleet->backs_off_until, record.refuses_until);
  record.fleet->stops.note_cause_to_fail();
}

// They end a back-off, as docs/reference/reloading.md says.
void RefusalJudge::note_new_settings(const std::string& workload) {
  Record& record = records_.at(workload);
  record.next_wake = {};
  record.refuses_until = std::min(record.refuses_until, world_.now());
  // They may bring back a need whose wake has failed while this one was under way.
  if (!record.ready_since && record.need != nullptr && record.need->cause_at) {
    note_cause(record);
  }
}

bool RefusalJudge::blocks_wake(const Record& record) const {
  if (occupied(*record.fleet) || mesh_.troubled()) {
    return true;
  }
  if (const Record* need = record.need;
      need != nullptr &&
      (need->request_blocked_at == world_.now() || last_step_ <= need->refuses_until)) {
    return true;
  }
  const auto takes_room = [](const Record& other) {
    return other.fleet->workload().gpus > 0 && occupied(*other.fleet);
  };
  // Only the holder of the Lease wakes a member of a pool.
  const bool awaits_leader =
      plan_.peers > 1 && (mesh_.leaderless() || last_step_ <= record.fleet->backs_off_until);
  return record.fleet->workload().gpus > 0 &&
         (awaits_leader || std::ranges::any_of(records_ | std::views::values, takes_room));
}

// What keeps requests from a backend that is ready: its `limit`, or a cordon for an order, an edit,
// a shrink or an eviction.
bool RefusalJudge::blocks_requests(const Record& record) const {
  const Fleet& fleet = *record.fleet;
  const auto limited_or_edited = [&fleet](const auto& pod) {
    return fleet.stops.superseded(*pod) || std::ranges::any_of(pod->guests, [](const auto& guest) {
             return !guest.second.limited_by.empty();
           });
  };
  const auto may_evict = [&](const Record& other) {
    return fleet.workload().gpus > 0 && other.fleet->workload().gpus > 0 &&
           other.fleet->size() == 0;
  };
  return fleet.any_ready() && (std::ranges::any_of(fleet.pods(), limited_or_edited) ||
                               fleet.stops.ordered() || fleet.in_flux() || mesh_.troubled() ||
                               std::ranges::any_of(records_ | std::views::values, may_evict));
}

// Whether rouse may still be getting over what happened then.
bool RefusalJudge::lately(Instant time) const {
  return time + connect_retry >= world_.caught_up_at();
}

// As "Room to hold" in docs/reference/limits.md has it.
bool RefusalJudge::room_is_full(const config::Service& settings) const {
  const auto held =
      static_cast<size_t>(std::ranges::count(waiting | std::views::values, settings.name)) - 1;
  const size_t left_for_others = plan_.services.size() > 1 ? held * Plan::request_bytes : 0;
  return held >= settings.hold.requests ||
         3 * waiting.size() * Plan::request_bytes + left_for_others > 3 * plan_.held_bytes;
}

void RefusalJudge::judge(unsigned request, const config::Service& settings, Refusal refusal,
                         Duration waited) {
  const Record& record = records_.at(workload_of(settings.name));
  const auto require = [&](bool holds, std::string_view fault) {
    world_.require(holds, "request #{} is refused {}", request, fault);
  };
  switch (refusal) {
    case Refusal::wake_failed:
      require(record.cause_at.has_value(), "for a failed wake, though none has had cause to fail");
      require(world_.caught_up_at() <= record.refuses_until, "after the back-off");
      break;
    case Refusal::hold_timeout:
      require(waited >= settings.hold.timeout, "before hold.timeout");
      require(waited < longest_wait && lately(record.request_blocked_at),
              "at hold.timeout, though nothing is in its way");
      break;
    case Refusal::hold_full:
      require(room_is_full(settings), "though there is room to hold it");
      require(lately(std::max(record.unready_at, record.request_blocked_at)),
              "for lack of room, though nothing is in its way");
      break;
    case Refusal::asleep:
    case Refusal::no_backend:
    case Refusal::overloaded:
      require(false, "without cause");
  }
}

// A quiet request wakes nothing, so it is only told how things stand.
void RefusalJudge::judge_quiet(unsigned request, const config::Service& settings, Refusal refusal) {
  const std::optional<Instant> cause_at = records_.at(workload_of(settings.name)).cause_at;
  const bool failing = cause_at && world_.caught_up_at() <= *cause_at + failing_shown_for;
  world_.require(refusal == Refusal::asleep || (refusal == Refusal::wake_failed && failing),
                 "quiet request #{} is refused without cause", request);
}

}  // namespace rouse::activator::simulation
