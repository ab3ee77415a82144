#include "activator/simulation/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/model/devices.h"

namespace rouse::activator::simulation {
namespace {

Faults draw_faults(Dice& dice, bool has_peers, bool local) {
  const auto odds = dice.one_of<unsigned>({2, 3, 3, 6, 1000});
  return {.stalls = dice.one_in(2),
          .slow_starts = true,
          .failed_starts = dice.one_in(odds),
          .crashes = dice.one_in(odds),
          .lost_watches = dice.one_in(odds),
          .bad_writes = dice.one_in(odds),
          .outsiders = dice.one_in(odds),
          .unreadable_checks = dice.one_in(odds),
          .reloads = dice.one_in(odds),
          .orders = dice.one_in(odds),
          .lease_changes = has_peers && dice.one_in(odds),
          .silences = has_peers && dice.one_in(odds),
          .restarts = !local && dice.one_in(odds),
          .rollouts = !local && dice.one_in(odds),
          .status_reads = dice.one_in(odds),
          .bad_steps = dice.one_in(odds)};
}

void add_dozing(Dice& dice, WorkloadPlan& workload) {
  const bool local = workload.kind == WorkloadPlan::Kind::process;
  workload.dozes = true;
  if (local && dice.one_in(3)) {
    workload.pause = {config::Command("pause")};
    workload.resume = {config::Command("resume")};
  } else if (!local || dice.one_in(2)) {
    workload.pause = {config::Doze::Post{"/pause"}};
    workload.resume = {config::Doze::Post{"/resume"}};
  }
  workload.step_time = dice.one_of<Duration>({1ms, 100ms});
  if (workload.gpus > 0 && !dice.one_in(4)) {
    workload.dozing_gpus = dice.below(workload.gpus);
  }
}

config::Doze draw_doze(Dice& dice, const WorkloadPlan& workload) {
  config::Doze doze{.after = dice.one_of<Duration>({0ms, 100ms, 300ms, 1500ms}),
                    .pause = workload.pause,
                    .resume = workload.resume};
  if (workload.dozing_gpus) {
    doze.resources = {{config::gpu_resource, *workload.dozing_gpus}};
  }
  return doze;
}

std::string text_of(const std::optional<unsigned>& number) {
  return number ? std::to_string(*number) : "unset";
}

}  // namespace

Plan::Plan(Dice& dice)
    : peers(dice.one_of<unsigned>({1, 1, 1, 1, 2, 3})),
      workers(1 + dice.below(peers > 1 ? 2 : 3)),
      length(1s + dice.mostly_up_to(5s, 30s)),
      watch_lag(dice.one_of<Duration>({1ms, 20ms, 200ms})),
      drain_timeout(dice.one_of<Duration>({300ms, 1s, 30s})),
      tight_limits(dice.one_in(6)) {
  // Processes are each peer's own, and end with it.
  const bool local = peers == 1 && dice.one_in(2);
  faults = draw_faults(dice, peers > 1, local);
  environment = !local && dice.one_in(4);
  tight_limits = tight_limits && !environment;
  dozing = dice.one_in(environment ? 8 : 2);
  length += dozing && !environment ? 4s : 0s;
  const bool pooled = !environment && dice.one_in(3);
  devices = pooled && local && dice.one_in(2);
  for (unsigned left = pooled || environment ? 2 + dice.below(2) : 1 + dice.below(2); left > 0;
       --left) {
    add_workload(dice, pooled, local);
  }
  add_needs(dice);
  if (environment) {
    form_environment(dice);
  }
  for (config::Service& service : services) {
    service.scale = scale_for(dice, service);
  }
  if (tight_limits && dice.one_in(3)) {
    held_bytes = 400;
  }
}

void Plan::add_workload(Dice& dice, bool pooled, bool local) {
  using enum WorkloadPlan::Kind;
  WorkloadPlan& workload = workloads.emplace_back(
      WorkloadPlan{.name = {static_cast<char>('a' + workloads.size())},
                   .kind = devices || (local && !dice.one_in(4))
                               ? process
                               : dice.one_of({deployment, deployment, stateful_set, opaque}),
                   .start_time = dice.one_of<Duration>({20ms, 200ms, 200ms, 1500ms}),
                   .stop_time = dice.one_of<Duration>({1ms, 100ms, 1s}),
                   .checked = dice.one_in(3),
                   .check_lag = dice.one_of<Duration>({0ms, 0ms, 600ms}),
                   .gpus = pooled && !dice.one_in(8) ? dice.one_of<unsigned>({1, 1, 2}) : 0});
  if (dozing && !dice.one_in(5)) {
    add_dozing(dice, workload);
  }
  gpus = std::max({gpus, workload.gpus, pooled ? 1 + dice.below(2) : 0});
  services.push_back(service_for(dice, workload));
  if (workload.kind != process && dice.one_in(6)) {
    services.emplace_back(service_for(dice, workload)).name += "2";
  }
}

// Each may need the next, and the pool has room for a whole chain.
void Plan::add_needs(Dice& dice) {
  unsigned chain = 0;
  for (size_t place = 0; place < workloads.size(); ++place) {
    chain += workloads[place].gpus;
    gpus = std::max(gpus, chain);
    if (place + 1 < workloads.size() && dice.one_in(4)) {
      std::ranges::find(services, workloads[place].name, &config::Service::name)->needs = {
          workloads[place + 1].name};
    } else {
      chain = 0;
    }
  }
}

void Plan::form_environment(Dice& dice) {
  for (WorkloadPlan& workload : workloads) {
    workload.awaited = &workload == &workloads.front() || !dice.one_in(3);
    workload.has_max = workload.awaited && dice.one_in(4);
    workload.size =
        !workload.awaited && !is_needed(workload) && dice.one_in(4) ? 0 : 1 + dice.below(3);
  }
  for (config::Service& service : services) {
    const bool awaited = workload_for(service).awaited;
    service.tenancy = {.opted_in = true,
                       .routed = awaited && !dice.one_in(3),
                       .environment = std::string(environment_name),
                       .awaited = awaited};
  }
}

bool Plan::is_needed(const WorkloadPlan& workload) const {
  return std::ranges::any_of(services, [&workload](const config::Service& service) {
    return std::ranges::count(service.needs, workload.name) > 0;
  });
}

const WorkloadPlan& Plan::workload_for(const config::Service& service) const {
  return *std::ranges::find(workloads, workload_of(service.name), &WorkloadPlan::name);
}

config::Service Plan::service_for(Dice& dice, const WorkloadPlan& workload) const {
  config::Service service{.name = workload.name, .driver = config::Kubernetes{}};
  if (workload.kind == WorkloadPlan::Kind::process) {
    service.driver = config::Process{.command = "serve"};
    set_command(service, "0");
  }
  if (workload.checked) {
    service.busy = {.cpu = 1, .interval = dice.one_of<Duration>({200ms, 1s})};
  }
  if (workload.dozes && !dice.one_in(10)) {
    service.doze = draw_doze(dice, workload);
  }
  if (workload.gpus > 0) {
    service.pool = "gpus";
    service.resources = {{config::gpu_resource, workload.gpus}};
  }
  if (tight_limits) {
    service.hold.timeout = dice.one_of<Duration>({500ms, 2s, 10min});
    service.hold.requests = dice.one_of<size_t>({2, 100});
    service.ready.timeout = dice.one_of<Duration>({1s, 3s});
  }
  return service;
}

config::Scale Plan::scale_for(Dice& dice, const config::Service& service) const {
  if (environment) {
    return {.max = workload_for(service).has_max ? std::optional(largest_max) : std::nullopt,
            .wake_to = std::nullopt,
            .target = 1,
            .retention = dice.one_of<Duration>({0ms, 300ms, 1s, 4s})};
  }
  // What keeps more than its share of a pool for ever would rightly starve the others.
  const bool has_needs = std::ranges::any_of(services, [](auto& s) { return !s.needs.empty(); });
  const bool modest = service.pool && has_needs;
  return {.min = !service.pool && !has_needs && dice.one_in(8) ? 1U : 0U,
          .max = dice.one_in(2) ? std::optional(2 + dice.below(largest_max - 1)) : std::nullopt,
          .wake_to = modest ? 1 : dice.one_of<std::optional<unsigned>>({1, 1, 2, std::nullopt}),
          .limit = dice.one_in(3) ? std::optional(1 + dice.below(2)) : std::nullopt,
          .target = 1,
          .signal = static_cast<config::Signal>(dice.below(3)),
          .window = 1s,
          .retention = service.doze && !dice.one_in(3)
                           ? long_retention
                           : dice.one_of<Duration>({0ms, 300ms, 1s, service.pool ? 4s : 2s}),
          .preempt_after = dice.one_of<Duration>({0ms, 300ms, 2s})};
}

void Plan::vary(Dice& dice, config::Service& service) const {
  if (dice.one_in(3)) {
    service.timeouts.connect += 1s;
    service.busy.interval += 10ms;
  } else {
    if (const WorkloadPlan& workload = workload_for(service); workload.dozes) {
      service.doze = draw_doze(dice, workload);
      if (dice.one_in(3)) {
        service.doze.reset();
      }
    }
    const config::Scale before = std::exchange(service.scale, scale_for(dice, service));
    // Without its `max`, a need that has grown would keep its dependant's room in the pool.
    if (service.pool && !service.scale.max) {
      service.scale.max = before.max;
    }
  }
}

Settings Plan::settings() const {
  Settings all;
  for (config::Service service : services) {
    if (!removed.contains(service.name)) {
      std::erase_if(service.needs, [this](const auto& name) { return removed.contains(name); });
      all.push_back(std::make_shared<const config::Service>(std::move(service)));
    }
  }
  return all;
}

std::vector<config::Pool> Plan::pools() const {
  config::Pool pool{.name = "gpus", .capacity = {{config::gpu_resource, gpus}}};
  while (devices && pool.devices.size() < gpus) {
    pool.devices.push_back(std::to_string(pool.devices.size()));
  }
  return {pool};
}

std::string Plan::text() const {
  constexpr std::array kinds{"process", "Deployment", "StatefulSet", "other kind"};
  std::string text = fmt::format("{} peers of {} workers, watch lag {}, drain {}, {} gpus", peers,
                                 workers, describe(watch_lag), describe(drain_timeout), gpus);
  for (const WorkloadPlan& workload : workloads) {
    text += fmt::format("\n  workload {}: {}, starts in {}, stops in {}, {} gpus", workload.name,
                        kinds.at(static_cast<size_t>(workload.kind)), describe(workload.start_time),
                        describe(workload.stop_time), workload.gpus);
    if (workload.dozes) {
      text += fmt::format(", dozes by {} on {} gpus", workload.pause.empty() ? "a freeze" : "steps",
                          workload.dozing_gpus.value_or(workload.gpus));
    }
    if (environment) {
      text += fmt::format(", a member of size {}{}", workload.size,
                          workload.awaited ? "" : " without a Service");
    }
  }
  for (const config::Service& service : services) {
    text += "\n  service " + summary_of(service);
  }
  return text;
}

std::string command_of(const config::Service& service) {
  const auto* process = std::get_if<config::Process>(&service.driver);
  return process != nullptr ? process->env.at("VERSION") : "";
}

void set_command(config::Service& service, const std::string& version) {
  std::get<config::Process>(service.driver).env["VERSION"] = version;
}

std::string summary_of(const config::Service& service) {
  constexpr std::array signals{"burst", "peak", "average"};
  const config::Scale& scale = service.scale;
  return fmt::format(
      "{}: min {}, max {}, wake_to {}, limit {}, {}, retention {}, preempt_after {}, hold {}, "
      "ready {}, connect {}, busy {}, doze {}, needs [{}]",
      service.name, scale.min, text_of(scale.max), text_of(scale.wake_to), text_of(scale.limit),
      signals.at(static_cast<size_t>(scale.signal)), describe(scale.retention),
      describe(scale.preempt_after), describe(service.hold.timeout),
      describe(service.ready.timeout), describe(service.timeouts.connect),
      service.busy.any() ? describe(service.busy.interval) : "off",
      service.doze ? describe(service.doze->after) : "off", fmt::join(service.needs, ", "));
}

}  // namespace rouse::activator::simulation
