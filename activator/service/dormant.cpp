#include "activator/service/dormant.h"

#include <optional>
#include <utility>

#include "activator/scaler/scaler.h"
#include "config/model/service.h"
#include "config/schema/marks.h"

namespace rouse::activator {
namespace {

// Whether nothing in its settings would wake it, or ties it to other services.
bool wakes_only_on_demand(const config::Service& settings) {
  const auto& tenancy = settings.tenancy;
  return settings.scaled() && settings.scale.min == 0 && settings.awake.empty() &&
         settings.needs.empty() && !settings.pool &&
         (!tenancy || (tenancy->environment.empty() && !tenancy->terminating));
}

// These two list what may differ from a blank observation, so a new field counts as news.
bool is_at_rest(const ObservedEndpoints& seen) {
  return seen == ObservedEndpoints{.synced = seen.synced,
                                   .stale = seen.stale,
                                   .reach = seen.reach,
                                   .workload = seen.workload,
                                   .obstacle = seen.obstacle,
                                   .rest = seen.rest};
}

bool is_at_rest(const ObservedScale& seen) {
  ObservedScale rest{.synced = seen.synced,
                     .stale = seen.stale,
                     .rolling_out = seen.rolling_out,
                     .resources = seen.resources,
                     .obstacle = seen.obstacle,
                     .exit_lag = seen.exit_lag,
                     .steerable = seen.steerable,
                     .why_not_steerable = seen.why_not_steerable,
                     .may_be_sized_by_rouse = seen.may_be_sized_by_rouse,
                     .stored = {.last_size = seen.stored.last_size}};
  if (seen.synced || seen.size) {
    rest.size = 0;
  }
  return seen == rest;
}

}  // namespace

Dormant::Dormant(Service::Settings settings, const Context& context, Owner& owner)
    : context_(context), owner_(owner), seed_(std::move(settings), context) {
  gates().report_to({.on_demand = [this] { owner_.schedule(); }});
  open_source();
  owner_.schedule();
}

Dormant::~Dormant() { let_go(); }

void Dormant::open_source() {
  if (!seed_.source && context_.needs_driver_at_rest(*settings())) {
    seed_.source = context_.open_source(*settings());
    seed_.source->on_change([this] { owner_.schedule(); });
    seed_.seen_asleep = false;  // That was taken for granted of its former driver.
  }
}

void Dormant::let_go() {
  if (seed_.source) {
    seed_.source->on_change([] {});
  }
  if (seed_.target) {
    seed_.target->on_change([] {});
  }
  context_.workloads.dormant.erase(seed_.workload);
}

Service::Seed Dormant::give_way() && {
  let_go();
  // A workload that the service has left is woken for good, which takes its target too.
  if (!seed_.target && !seed_.workload.empty()) {
    seed_.target = endpoints().workload == seed_.workload ? seed_.source->open_target()
                                                          : seed_.source->open_former_target();
  }
  return std::exchange(seed_, {});
}

bool Dormant::may_stay() {
  if (!wakes_only_on_demand(*settings()) || gates().demand() || !is_at_rest(endpoints()) ||
      !claim_workload()) {
    return false;
  }
  const ObservedScale seen = scale();
  if (!is_at_rest(seen)) {
    return false;
  }
  std::optional<Resources> saves;
  if (seen.size) {
    const unsigned size = settings()->scale.wake_size(seen.stored.last_size, std::nullopt);
    for (auto& [name, amount] : saves.emplace(resources(seen))) {
      amount *= size;
    }
  }
  seed_.savings.sync(std::move(saves), context_.control.now());
  return true;
}

bool Dormant::sync() {
  if (!may_stay()) {
    return false;
  }
  seed_.seen_asleep = scale().size.has_value();
  return true;
}

// Services that share a workload need the Workload to merge their settings.
bool Dormant::claim_workload() {
  const std::string& name = endpoints().workload;
  if (!seed_.source || seed_.target) {
    return name == seed_.workload;
  }
  if (!seed_.workload.empty()) {
    return name == seed_.workload && endpoints().rest;
  }
  Workloads& workloads = context_.workloads;
  if (workloads.named.contains(name) || workloads.dormant.contains(name)) {
    return false;
  }
  if (!endpoints().rest) {
    seed_.target = seed_.source->open_target();
    if (!seed_.target) {
      return !endpoints().synced;
    }
    seed_.target->on_change([this] { owner_.schedule(); });
    seed_.target->set_scaled(true);
  }
  seed_.workload = name;
  if (!name.empty()) {
    workloads.dormant.emplace(seed_.workload, [this] { owner_.service(); });
  }
  return true;
}

bool Dormant::configure(const Service::Settings& settings) {
  if (settings == seed_.settings) {
    return true;
  }
  if (!wakes_only_on_demand(*settings) ||
      (seed_.source && config::replaces_backends(*seed_.settings, *settings))) {
    return false;
  }
  // Even equal settings are taken, since the former ones keep their whole file in memory.
  const Service::Settings before = std::exchange(seed_.settings, settings);
  gates().publish({.settings = settings, .scaled = true});
  if (*before != *settings) {
    seed_.source ? seed_.source->configure(*settings) : open_source();
    owner_.schedule();
  }
  return true;
}

void Dormant::shut_down() {
  exiting_since_ = exiting_since_.value_or(context_.control.now());
  if (seed_.target) {
    seed_.target->shut_down();
  }
}

const ObservedEndpoints& Dormant::endpoints() const {
  static const ObservedEndpoints none{.synced = true};
  return seed_.source ? seed_.source->observed() : none;
}

// Only a process does without its driver.
const OutputHistory* Dormant::output() const {
  static const OutputHistory none;
  return seed_.source ? seed_.source->output() : &none;
}

ObservedScale Dormant::scale() const {
  if (seed_.target) {
    return seed_.target->observed();
  }
  if (!seed_.source) {
    return {.synced = true, .size = 0};
  }
  const auto& rest = endpoints().rest;
  if (!rest || !rest->synced) {
    return {};
  }
  return {.synced = true,
          .stale = rest->stale,
          .size = 0,
          .resources = rest->resources,
          .stored = {.last_size = rest->last_size}};
}

Resources Dormant::resources(const ObservedScale& seen) const {
  Resources amounts = settings()->resources;
  amounts.insert(seen.resources.begin(), seen.resources.end());
  amounts[config::backends_resource] = 1;
  return amounts;
}

// A request that was refused, or was quiet, has opened a gate without waking anything. But at an
// exit the workers have gone, and would not answer.
void Dormant::inspect(std::function<void(Status)> callback) const {
  if (exiting_since_ || !gates().may_have_usage()) {
    callback(status());
    return;
  }
  gates().poll_usage({}, [done = std::move(callback), own = status(),
                          &journal = gates().journal()](const Usage& usage) mutable {
    own.lately = journal.lately(own.time);
    own.usage = usage;
    own.in_use = usage.active();
    done(std::move(own));
  });
}

Status Dormant::status() const {
  const config::Service& service = *settings();
  const ObservedScale seen = scale();
  Scaler scaler;
  scaler.configure(service.scale);
  Status status{.settings = settings(),
                .time = context_.control.now(),
                .state = exiting_since_ ? State::stopping : State::asleep,
                .since = exiting_since_.value_or(seed_.since),
                .scaled = true,
                .exiting = exiting_since_.has_value(),
                .synced = synced(),
                .stale = endpoints().stale || seen.stale,
                .obstacle = endpoints().obstacle.empty() ? seen.obstacle : endpoints().obstacle,
                .resources = resources(seen),
                .scale = service.scale,
                .last_retention = scaler.last_retention(),
                .faulty_annotation = service.tenancy ? service.tenancy->faulty_annotation : "",
                .doze = {.enabled = service.doze.has_value()}};
  seed_.savings.add_to(status);
  status.workload = seed_.workload;
  status.has_output = output() != nullptr;
  if (!seed_.workload.empty()) {
    status.workload_size = seen.size;
    if (const PeerGroup* peers = context_.workloads.peers; peers != nullptr && !peers->leading()) {
      status.leader = peers->leader();
    }
  }
  return status;
}

}  // namespace rouse::activator
