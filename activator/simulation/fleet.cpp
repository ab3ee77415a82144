#include "activator/simulation/fleet.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <tuple>

namespace rouse::activator::simulation {
namespace {

using Kind = WorkloadPlan::Kind;

// No pod starts faster than this, as docs/reference/scaling.md assumes.
constexpr Duration controller_lag = 30ms;

void cut_requests(Pod& pod, Event end) {
  for (const auto& [number, guest] : std::exchange(pod.guests, {})) {
    guest.cut(end);
  }
  for (const auto& [number, hang_up] : std::exchange(pod.calls, {})) {
    hang_up();
  }
  pod.work.clear();
  pod.read_as_busy_by.clear();
}

}  // namespace

std::shared_ptr<Pod> Fleet::find(const std::string& key) const {
  const auto pod = std::ranges::find(pods_, key, &Pod::key);
  return pod == pods_.end() ? nullptr : *pod;
}

std::vector<std::shared_ptr<Pod>> Fleet::live_pods() const {
  std::vector<std::shared_ptr<Pod>> live;
  std::ranges::copy_if(pods_, std::back_inserter(live), &Pod::live);
  return live;
}

// A pool counts what the granting peer has seen or has written itself, as docs/reference/pools.md
// says.
unsigned Fleet::backends_held(const Intent& grant) const {
  const uint64_t seen = local() ? version_ + 1 : grant.versions_seen.at(workload_.name);
  unsigned live = 0;
  unsigned stopping = 0;
  for (const auto& pod : pods_) {
    if (pod->first_version <= seen && !pod->replaced) {
      ++(pod->live() || pod->stop_version > seen ? live : stopping);
    }
  }
  const bool knows_size = sized_version_ <= seen || sizer_ == grant.peer;
  return std::max(knows_size ? size_ : 0, live) + stopping;
}

bool Fleet::any_ready() const {
  return std::ranges::any_of(pods_, [](const auto& pod) { return pod->ready() && !pod->paused; });
}

bool Fleet::in_flux() const {
  return world_.caught_up_at() <= write_rests_until || pauses.any() || on_record() ||
         std::ranges::any_of(watchers, [](const Watcher& watcher) { return watcher.lags(); }) ||
         std::ranges::any_of(targets, [](const auto* target) {
           return target->observed().resizing || target->observed().doze;
         });
}

Sighting Fleet::sighting() const {
  const bool deployment = workload_.kind == Kind::deployment;
  Sighting seen{.version = version_,
                .scale = {.synced = true,
                          .size = size_,
                          .rolling_out = migration_.has_value(),
                          .steerable = local() || deployment,
                          .why_frozen = deployment && migration_ ? "it is in mid-rollout" : "",
                          .may_be_sized_by_rouse = !local() && sized_by_rouse_,
                          .stored = stored_},
                .dozes = dozes_};
  for (const Devices& devices : next_devices) {
    seen.scale.devices.add(devices, false);
  }
  for (const auto& pod : pods_) {
    seen.scale.devices.add(pod->devices, !pod->live());
    if (!pod->live()) {
      ++seen.scale.stopping;
      continue;
    }
    seen.scale.replicas.push_back(
        {.key = pod->key,
         .name = pod->key,
         .running = local() || pod->ready() || pod->phase == Pod::Phase::starting,
         .started = pod->started,
         .ordinal =
             workload_.kind == Kind::stateful_set ? std::optional(pod->ordinal) : std::nullopt,
         .goes_first = deployment && !pod->ready(),
         .node = local() ? "" : "node",
         .run = local() ? "" : fmt::format("{:03}", pod->run)});
    if (pod->ready()) {
      seen.endpoints.push_back({.id = fmt::format("{}/{}", pod->key, pod->run),
                                .addresses = {{Ip::loopback_v4(), pod->port}},
                                .replica = pod->key});
      if (!local() && workload_.dozes) {
        seen.endpoints.back().probe = {.path = workload_.name};
      }
    }
  }
  const auto works = [](const auto& pod) {
    return pod->live() && pod->phase != Pod::Phase::broken;
  };
  if (!seen.scale.replicas.empty() && std::ranges::none_of(pods_, works)) {
    seen.scale.failure = {.cause = "its pods crash"};
  }
  return seen;
}

Intent Fleet::intent_of(const std::string& peer, const Sighting& seen, unsigned from, unsigned to,
                        const std::vector<std::string>& victims) {
  world_.note("resize is asked for", "{} by {}, from {} to {} [{}]", workload_.name, peer, from, to,
              fmt::join(victims, " "));
  world_.require(to <= Plan::largest_max, "{} is grown beyond its max", workload_.name);
  Intent intent{.by_rouse = true,
                .peer = peer,
                .time = world_.now(),
                .victims = victims,
                .rolling_out = seen.scale.rolling_out};
  intent.cold = std::ranges::none_of(pods_, [this](const auto& pod) {
    return pod->ready() && pod->ready_at < world_.caught_up_at();
  });
  stops.add_rights(intent);
  on_intent(from, to, intent);
  for (const Replica& replica : seen.scale.replicas) {
    if (!replica.started) {
      intent.starting.insert(replica.key);
    }
  }
  // What has never been ready cannot be read, and a failed wake stops it all the same.
  for (const Endpoint& endpoint : seen.endpoints) {
    if (const auto pod = find(endpoint.replica); pod && pod->read_as_busy_by.contains(peer)) {
      intent.read_as_busy.emplace(pod->key, pod->run);
    }
  }
  return intent;
}

void Fleet::set_size(unsigned size, const Intent& intent) {
  const unsigned before = std::exchange(size_, size);
  stops.note_size(before, size, intent);
  has_served_ = has_served_ && size > 0;
  sized_by_rouse_ = intent.by_rouse;
  sized_version_ = version_ + 1;
  sizer_ = intent.in_doubt ? "" : intent.peer;
  if (intent.by_rouse && size > before) {
    world_.note(before == 0 ? Event("resize wakes") : Event("resize grows"), "{} to {}",
                workload_.name, size);
    on_growth(intent);
  } else if (intent.by_rouse && size < before) {
    world_.note(size == 0 ? Event("resize puts to sleep") : Event("resize shrinks"), "{} to {}",
                workload_.name, size);
  }
  if (local()) {
    control(size, intent);
    return;
  }
  controller_free_at_ =
      std::max(controller_free_at_, world_.now() + world_.dice.up_to(controller_lag));
  world_.later(controller_free_at_ - world_.now(), [this, size, intent] { control(size, intent); });
  record();
}

void Fleet::set_places(unsigned places) {
  places_ = places;
  control(controlled_size_, {});
}

void Fleet::store(const StoredState& stored) {
  stored_ = stored;
  record();
}

void Fleet::store_dozes(const DozeKeys& keys) {
  for (const auto& [key, value] : keys) {
    world_.remark("the ConfigMap {} {} of {}", value ? "gets" : "loses", key, workload_.name);
    if (value) {
      dozes_[key] = value;
    } else {
      dozes_.erase(key);
    }
  }
  record();
}

void Fleet::control(unsigned size, const Intent& intent) {
  controlled_size_ = size;
  while (const auto victim = choose_victim(size, intent)) {
    world_.note(victim->paused ? Event("paused pod is stopped") : Event("pod is stopped"), "{}",
                victim->key);
    if (intent.by_rouse) {
      stops.judge(*victim, size, migration_.has_value(), intent);
    }
    stop(victim, intent.by_rouse ? Event("request ends: cut by an order")
                                 : Event("request ends: backend died"));
  }
  fill();
  next_devices.resize(
      std::min(next_devices.size(), size - std::min<size_t>(size, live_pods().size())));
  record();
}

std::shared_ptr<Pod> Fleet::choose_victim(unsigned size, const Intent& intent) {
  const auto live = live_pods();
  if (workload_.kind == Kind::stateful_set) {
    const auto beyond =
        std::ranges::find_if(live, [size](auto& pod) { return pod->ordinal >= size; });
    return beyond == live.end() ? nullptr : *beyond;
  }
  if (live.size() <= with_surge(size)) {
    return nullptr;
  }
  // As a ReplicaSet: those that are not ready, those that are marked, and then the youngest.
  const auto rank = [&](const std::shared_ptr<Pod>& pod) {
    return std::tuple(workload_.kind == Kind::deployment && pod->ready(),
                      std::ranges::find(intent.victims, pod->key) - intent.victims.begin(),
                      -int{pod->port});
  };
  return workload_.kind == Kind::opaque ? world_.dice.among(live)
                                        : std::ranges::min(live, {}, rank);
}

void Fleet::stop(const std::shared_ptr<Pod>& pod, Event end_of_requests) {
  cut_requests(*pod, end_of_requests);
  pod->phase = Pod::Phase::stopping;
  pod->stop_version = version_ + 1;
  world_.later(world_.dice.up_to(workload_.stop_time), [this, pod] {
    world_.note("pod has gone", "{}", pod->key);
    std::erase(pods_, pod);
    fill();
    record();
  });
}

// A Deployment starts each new pod before it stops an old one.
unsigned Fleet::with_surge(unsigned size) const {
  const bool surges = migration_ && size > 0 && workload_.kind == Kind::deployment &&
                      std::ranges::any_of(live_pods(), &Pod::outdated);
  return size + (surges ? 1 : 0);
}

void Fleet::roll_out() {
  if (workload_.kind == Kind::opaque || size_ == 0 || migration_ ||
      world_.now() <= controller_free_at_ + 1ms) {
    return;
  }
  migration_ = world_.dice.up_to(3s);
  world_.note("rollout begins", "{}", workload_.name);
  stops.note_rollout();
  for (const auto& pod : live_pods()) {
    pod->outdated = true;
    pod->replaced = true;
    disturb(*pod);
  }
  fill();
  record();
}

// It replaces one pod at a time, the last first, whenever all the new ones are ready.
void Fleet::advance_rollout() {
  const auto live = live_pods();
  const auto in_order = [](const auto& pod) { return pod->outdated || pod->ready(); };
  if (live.size() < with_surge(controlled_size_) || !std::ranges::all_of(live, in_order)) {
    return;
  }
  if (std::ranges::none_of(live, &Pod::outdated)) {
    world_.note("rollout ends", "{}", workload_.name);
    migration_.reset();
    return;
  }
  const auto next = std::ranges::max(
      live, {}, [](const auto& pod) { return std::pair(pod->outdated, pod->ordinal); });
  world_.note("rollout replaces a pod", "{}", next->key);
  stop(next, "request ends: backend died");
  fill();
}

void Fleet::fill() {
  const unsigned wanted = with_surge(controlled_size_);
  for (unsigned ordinal = 0; ordinal < wanted; ++ordinal) {
    const bool missing = workload_.kind == Kind::stateful_set
                             ? std::ranges::count(pods_, ordinal, &Pod::ordinal) == 0
                             : live_pods().size() < wanted && pods_.size() < places_;
    if (missing) {
      ++started_;
      start(pods_.emplace_back(
          std::make_shared<Pod>(Pod{.key = fmt::format("{}-{}", workload_.name, started_),
                                    .port = started_,
                                    .ordinal = ordinal,
                                    .command = command,
                                    .created_at = world_.now(),
                                    .first_version = version_ + 1})));
      if (!next_devices.empty()) {
        pods_.back()->devices = next_devices.front();
        next_devices.erase(next_devices.begin());
      }
      world_.require(
          !plan_.devices || pods_.back()->devices.value_or(Devices()).size() == workload_.gpus,
          "{} is not given its devices", pods_.back()->key);
    }
  }
  if (migration_) {
    advance_rollout();
  }
}

void Fleet::start(const std::shared_ptr<Pod>& pod) {
  world_.note("pod starts", "{}", pod->key);
  pod->phase = Pod::Phase::starting;
  const Duration usual =
      std::min<Duration>(workload_.start_time, plan_.faults.slow_starts ? never : 500ms);
  const Duration extra = (local() ? 0ms : controller_lag) + migration_.value_or(0s);
  world_.later(extra + usual / 2 + world_.dice.up_to(usual), [this, pod, run = ++pod->run] {
    if (pod->live() && pod->run == run) {
      end_start(pod);
    }
  });
}

void Fleet::end_start(const std::shared_ptr<Pod>& pod) {
  if (!plan_.faults.failed_starts || world_.dice.one_in(2)) {
    world_.note("pod is ready", "{}", pod->key);
    pod->phase = Pod::Phase::ready;
    pod->ready_at = world_.now();
    pod->started = true;
    has_served_ = size_ > 0;
    fill();
  } else if (world_.dice.one_in(3)) {
    world_.note("pod hangs", "{}", pod->key);
    pod->phase = Pod::Phase::hung;
    restart_later(pod);
  } else {
    world_.note("pod fails to start", "{}", pod->key);
    die(pod);
  }
  record();
}

// A process is gone for good. A pod's container is started again.
void Fleet::die(const std::shared_ptr<Pod>& pod) {
  if (local()) {
    stop(pod, "request ends: backend died");
    controlled_size_ = --size_;
    for (const Watcher& watcher : watchers) {
      watcher.on_exit(*pod);
    }
  } else {
    cut_requests(*pod, "request ends: backend died");
    pod->phase = Pod::Phase::broken;
    disturb(*pod);
    pod->paused = false;
    pod->holds_less = false;
    pod->steps_end_at = {};
    pod->started = true;
    restart_later(pod);
  }
}

void Fleet::restart_later(const std::shared_ptr<Pod>& pod) {
  world_.later(world_.dice.mostly_up_to(1s, 5s), [this, pod, run = ++pod->run] {
    if (pod->live() && pod->run == run) {
      start(pod);
      record();
    }
  });
}

void Fleet::crash_a_pod() {
  if (const auto live = live_pods(); !live.empty()) {
    const auto& pod = world_.dice.among(live);
    world_.note("pod crashes", "{}", pod->key);
    die(pod);
    record();
  }
}

void Fleet::delete_a_pod() {
  if (const auto live = live_pods(); !live.empty() && !local()) {
    const auto& pod = world_.dice.among(live);
    world_.note("pod is deleted", "{}", pod->key);
    pod->replaced = true;
    disturb(*pod);
    stop(pod, "request ends: backend died");
    fill();
    record();
  }
}

void Fleet::hide_a_pod() {
  if (!pods_.empty()) {
    Pod& pod = *world_.dice.among(pods_);
    pod.unreadable_until = world_.now() + world_.dice.up_to(4s);
  }
}

// What takes a paused pod's place is awake, which no pool can prevent.
void Fleet::disturb(const Pod& pod) { counted = counted && !pod.paused; }

void Fleet::record() {
  ++version_;
  for (const Watcher& watcher : watchers) {
    watcher.on_change();
  }
}

}  // namespace rouse::activator::simulation
