#include "activator/status/merge.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

namespace rouse::activator {
namespace {

template <typename Dated>
void keep_later(std::optional<Dated>& own, const std::optional<Dated>& other) {
  if (other && (!own || other->time > own->time)) {
    own = other;
  }
}

// Each peer that had a request has timed the same wake, from when that request came.
void merge_wakes(WakeTally& own, const WakeTally& other) {
  std::ranges::transform(own.results, other.results, own.results.begin(), std::plus());
  std::vector<Wake> all = std::exchange(own.recent, {});
  all.insert(all.end(), other.recent.begin(), other.recent.end());
  std::ranges::sort(all, {}, &Wake::began);
  for (const Wake& wake : all) {
    if (own.recent.empty() || wake.began >= own.recent.back().began + own.recent.back().duration) {
      own.recent.push_back(wake);
    }
  }
  if (own.recent.size() > WakeTally::most_recent) {
    own.recent.erase(own.recent.begin(), own.recent.end() - WakeTally::most_recent);
  }
}

void merge_backends(Status& own, const Status& other) {
  for (BackendStatus& backend : own.backends) {
    const auto same = std::ranges::find(other.backends, backend.replica, &BackendStatus::replica);
    if (same != other.backends.end()) {
      backend.in_flight += same->in_flight;
      backend.last_busy = std::max(backend.last_busy, same->last_busy);
      backend.busy = backend.busy.empty() ? same->busy : backend.busy;
    }
  }
}

void merge_use(Status& own, const Status& other) {
  own.usage.add(other.usage);
  own.in_use = own.in_use || other.in_use;
  own.lately.merge(other.lately);
  merge_backends(own, other);
  merge_wakes(own.wakes, other.wakes);
  keep_later(own.last_failure, other.last_failure);
  DozeTally& dozes = own.doze.tally;
  dozes.dozes += other.doze.tally.dozes;
  dozes.resumes += other.doze.tally.resumes;
  if (other.time_asleep > own.time_asleep) {  // It has been running for longer.
    own.time_asleep = other.time_asleep;
    own.saved = other.saved;
  }
}

void merge_state(Status& own, const Status& other) {
  // Nothing of a wake shows elsewhere until it has set a size, and nothing once it has failed.
  const bool unseen_wake = other.state == State::waking && other.usage.waking;
  const bool unseen_failure =
      other.state == State::failing && (own.state == State::asleep || own.state == State::stopping);
  if (own.synced && (unseen_failure || (unseen_wake && own.state == State::asleep))) {
    own.state = other.state;
    own.since = other.since;
    own.desired = other.desired;
    own.obstacle = other.obstacle;
    own.retry_at = other.retry_at;
    own.about_environment = other.about_environment;
    own.keeper = other.keeper;
  }
  if (own.state != other.state) {
    return;
  }
  own.since = std::min(own.since, other.since);
  if (other.woken_by && (!own.woken_by || other.woken_by->time < own.woken_by->time)) {
    own.woken_by = other.woken_by;
  }
  own.pinned_until = std::max(own.pinned_until, other.pinned_until);
  own.kept_up_by = own.kept_up_by.empty() ? other.kept_up_by : own.kept_up_by;
}

void take_decisions(Status& own, const Status& leader) {
  own.leader.reset();
  own.stale = own.stale || leader.stale;
  own.holdback = leader.holdback;
  own.successor = leader.successor;
  own.pool_obstacle = leader.pool_obstacle;
  own.conflicting_manager = leader.conflicting_manager;
  own.load = leader.load;
  own.wanted = leader.wanted;
  own.last_retention = leader.last_retention;
  own.shrinks_at = leader.shrinks_at;
  own.doze.pause_fault = leader.doze.pause_fault;
  own.doze.resume_fault = leader.doze.resume_fault;
  own.doze.tally.last_resume = leader.doze.tally.last_resume;
  if (own.state == leader.state && !leader.obstacle.empty()) {
    own.obstacle = leader.obstacle;
  }
  if (own.keeper && leader.keeper) {
    own.keeper->holdback = leader.keeper->holdback;
  }
}

// The leader hears of other peers' requests only when a sleep is near, so each may put that off.
void merge_forecast(Status& own, const Status& other) {
  const auto put_off = [](std::optional<Instant>& time, std::optional<Instant> other_time) {
    time = time ? std::max(time, other_time) : time;
  };
  put_off(own.sleeps_at, other.sleeps_at);
  put_off(own.doze.due, other.doze.due);
  if (own.keeper && other.keeper &&
      std::pair(other.keeper->idle_at, other.keeper->lasts) >
          std::pair(own.keeper->idle_at, own.keeper->lasts)) {
    own.keeper->idle_at = other.keeper->idle_at;
    own.keeper->cause = other.keeper->cause;
    own.keeper->lasts = other.keeper->lasts;
  }
  if (own.keeper && !other.keeper) {  // There it is not idle, but such as waking.
    own.keeper->idle_at = end_of_time;
  }
  const bool kept =
      other.state == own.state && !other.sleeps_at && (!other.leader || !other.kept_up_by.empty());
  if (other.in_use || kept || (own.keeper && own.keeper->idle_at == end_of_time)) {
    own.sleeps_at.reset();
  }
  if (other.in_use || (!other.leader && !other.doze.due)) {
    own.doze.due.reset();
  }
}

}  // namespace

void merge_statuses(Status& own, std::span<const Status* const> others) {
  for (const Status* other : others) {
    merge_use(own, *other);
    if (other->exiting) {
      continue;
    }
    merge_state(own, *other);
    if (own.leader && !other->leader && other->scaled) {
      take_decisions(own, *other);
    }
    merge_forecast(own, *other);
  }
}

// What is overdue stays so, with the leader's reason for that.
void leave_out(Status& status, const std::vector<std::string>& unheard) {
  status.unheard = unheard;
  for (std::optional<Instant>* time : {&status.sleeps_at, &status.shrinks_at, &status.doze.due}) {
    if (!unheard.empty() && *time >= status.time - 1s) {
      time->reset();
    }
  }
}

}  // namespace rouse::activator
