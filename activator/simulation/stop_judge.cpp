#include "activator/simulation/stop_judge.h"

#include <algorithm>

namespace rouse::activator::simulation {

void StopJudge::note_settings(const Settings& services) {
  removed_ = services.empty();
  for (const auto& service : services) {
    command_ = command_of(*service);
    retention_ = std::min(retention_, service->scale.retention);
    ready_timeout_ = std::min(ready_timeout_, service->ready.timeout);
  }
  if (!plan_.removed.empty()) {
    pin_.reset();
  }
}

std::shared_ptr<Licence> StopJudge::note_order_to_sleep(bool force) {
  pin_.reset();
  return note_order_to_stop(force);
}

std::shared_ptr<Licence> StopJudge::note_order_to_stop(bool force) {
  return licences_.emplace_back(std::make_shared<Licence>(
      Licence{.cuts_from = world_.now() + plan_.drain_timeout, .force = force}));
}

void StopJudge::note_pin(const std::string& peer, Duration length) {
  pin_ = {.peer = peer, .taken = world_.now(), .until = world_.now() + length};
}

void StopJudge::note_size(unsigned before, unsigned size, const Intent& intent) {
  if (before == 0) {
    woken_at_ = world_.now();
  }
  if (size == 0 && !intent.by_rouse) {
    pin_.reset();
  }
}

bool StopJudge::ordered() const {
  return std::ranges::any_of(licences_, [](const auto& licence) { return licence->open; });
}

bool StopJudge::ever_forced() const {
  return std::ranges::any_of(licences_, [](const auto& licence) { return licence->force; });
}

void StopJudge::add_rights(Intent& intent) const {
  intent.need_not_be_idle =
      std::max(cause_to_fail_at_, resume_failed_at_) >= woken_at_ || (local() && removed_);
  for (const auto& licence : licences_) {
    if (licence->open) {
      intent.need_not_be_idle = true;
      intent.may_cut = intent.may_cut || world_.now() >= licence->cuts_from;
      intent.forced = intent.forced || licence->force;
    }
  }
  intent.may_cut = intent.may_cut && intent.forced;
  intent.pinned = pin_ && pin_->peer == intent.peer && pin_->taken < world_.caught_up_at() &&
                  world_.now() < pin_->until;
}

void StopJudge::judge(const Pod& pod, unsigned size, bool in_rollout, const Intent& intent) const {
  judge_work(pod, intent);
  if (intent.need_not_be_idle) {
    return;
  }
  const bool never_served = superseded(pod) && intent.cold;
  world_.require(size > 0 || !intent.pinned || never_served, "{} is stopped under a pin", pod.key);
  if (superseded(pod)) {
    world_.note("pod is stopped for an edit", "{}", pod.key);
    return;
  }
  if (!local() && !pod.started && intent.starting.contains(pod.key)) {
    world_.require(intent.time - pod.created_at >= ready_timeout_, "{} is stopped during its start",
                   pod.key);
  }
  if (in_rollout && intent.rolling_out) {
    world_.require(intent.time - rollout_began_ >= ready_timeout_, "{} is stopped during a rollout",
                   pod.key);
  }
  // A member of a pool may be evicted sooner.
  world_.require(size > 0 || workload_.gpus > 0 || intent.time - pod.last_request_end >= retention_,
                 "{} is put to sleep within its retention", pod.key);
}

void StopJudge::judge_fellow(const Pod& pod, const std::string& member) const {
  Intent rights;
  add_rights(rights);
  const auto require = [&](bool holds, std::string_view state) {
    world_.require(holds || !pod.live(), "{} is put to sleep while {} {}", member, pod.key, state);
  };
  require(!pod.has_guest(false) || rights.may_cut, "has a request");
  require(!workload_.checked || !pod.works_at(world_.now()) || rights.forced, "works");
  require(world_.now() - pod.last_request_end >= retention_ || ordered(), "is in its retention");
}

void StopJudge::judge_work(const Pod& pod, const Intent& intent) const {
  world_.require(!pod.has_guest(false) || intent.may_cut, "{} is stopped under a request", pod.key);
  if (pod.has_guest(true)) {
    world_.note("member's call is cut", "on {}", pod.key);
    world_.require(intent.may_cut || intent.may_cut_calls, "{} is stopped under a call", pod.key);
  }
  const bool works = workload_.checked && pod.works_at(world_.now());
  const bool read_as_busy = intent.read_as_busy.contains({pod.key, pod.run});
  if (!intent.forced) {
    world_.require(!read_as_busy, "{} is stopped against a busy reading", pod.key);
    world_.require(!works, "{} is stopped while it works", pod.key);
  } else if (works || read_as_busy) {
    world_.note("pod is stopped at work by an order", "{}", pod.key);
  }
}

}  // namespace rouse::activator::simulation
