#include "activator/simulation/ties_judge.h"

#include <algorithm>
#include <set>
#include <string>
#include <variant>

namespace rouse::activator::simulation {

void TiesJudge::judge_pool(const Fleet& grown, const Intent& grant) const {
  judge_devices();
  if (grown.workload().gpus == 0 || !grown.counted || grant.in_doubt) {
    return;
  }
  unsigned taken = 0;
  for (const auto& [name, fleet] : fleets_) {
    const unsigned awake = fleet.counted ? fleet.backends_held(grant) * fleet.workload().gpus : 0;
    const unsigned freed = std::min(awake, fleet.pauses.gpus_freed());
    if (freed > 0) {
      world_.note("pool counts a doze", "of {}", name);
    }
    taken += awake - freed;
  }
  world_.require(taken <= plan_.gpus, "the pool has {} of {} gpus taken", taken, plan_.gpus);
  if (taken == plan_.gpus) {
    world_.note("pool is full", "");
  }
}

const Fleet* TiesJudge::awake_dependant_of(const std::string& need) const {
  for (const config::Service& service : plan_.services) {
    const Fleet& fleet = fleets_.at(workload_of(service.name));
    if (std::ranges::count(service.needs, need) > 0 && fleet.any_ready()) {
      return &fleet;
    }
  }
  return nullptr;
}

void TiesJudge::judge_dependants(const Fleet& paused) const {
  const std::string& name = paused.workload().name;
  if (const Fleet* dependant = awake_dependant_of(name); dependant != nullptr) {
    world_.require(!order_is_up_to_rouse_, "{} is paused before {}, which needs it", name,
                   dependant->workload().name);
  }
}

void TiesJudge::judge_needs(const Fleet& resumed) const {
  const WorkloadPlan& workload = resumed.workload();
  // A command also resumes it for its stop, which waits for no need.
  if (!order_is_up_to_rouse_ ||
      (!workload.resume.empty() &&
       std::holds_alternative<config::Command>(workload.resume.front()))) {
    return;
  }
  const auto paused = [](const auto& pod) { return pod->live() && pod->paused; };
  for (const std::string& need :
       std::ranges::find(plan_.services, workload.name, &config::Service::name)->needs) {
    world_.require(std::ranges::none_of(fleets_.at(need).pods(), paused),
                   "{} is resumed before {}, which it needs", workload.name, need);
  }
}

void TiesJudge::judge_idle() const {
  std::set<std::string> dozing;
  std::set<std::string> kept_up;
  for (const auto& service : plan_.settings()) {
    const std::string workload = workload_of(service->name);
    if (service->doze && !plan_.environment) {
      dozing.insert(workload);
    }
    // A need's backend that has been busy stays for its retention, even in its dependant's room.
    const Fleet& fleet = fleets_.at(workload);
    const WorkloadPlan& planned = fleet.workload();
    const bool crowds =
        planned.gpus > 0 && planned.checked && fleet.size() > 1 && plan_.is_needed(planned);
    if (service->scale.min > 0 || crowds || awake_dependant_of(workload) != nullptr) {
      kept_up.insert(workload);
    }
  }
  for (const std::string& name : dozing) {
    world_.require(kept_up.contains(name) || !fleets_.at(name).any_ready(),
                   "{} is idle, and does not doze", name);
  }
}

void TiesJudge::judge_devices() const {
  std::multiset<std::string> taken;
  std::set<std::string> lent;
  for (const auto& [name, fleet] : fleets_) {
    for (const Devices& devices : fleet.next_devices) {
      taken.insert(devices.begin(), devices.end());
    }
    for (const auto& pod : fleet.pods()) {
      const Devices devices = pod->devices.value_or(Devices());
      if (pod->holds_less && fleet.workload().dozing_gpus == 0U) {
        lent.insert(devices.begin(), devices.end());
      } else {
        taken.insert(devices.begin(), devices.end());
      }
    }
  }
  for (const std::string& device : taken) {
    world_.require(taken.count(device) == 1, "two backends have device {}", device);
    if (lent.contains(device)) {
      world_.note("pool lends a dozer's device", "{}", device);
    }
  }
}

}  // namespace rouse::activator::simulation
