#include "activator/pool/holdings.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "config/model/devices.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// Some backends of one member.
struct BackendShare {
  config::Resources each;
  unsigned count = 0;
  Devices devices;

  void add_to(config::Resources& total) const {
    for (const auto& [name, amount] : each) {
      if (amount * count > 0) {
        total[name] += amount * count;
      }
    }
    for (const std::string& device : devices) {
      total[resource_of(device)] = 1;
    }
  }

  [[nodiscard]] config::Resources total() const {
    config::Resources sum;
    add_to(sum);
    return sum;
  }
};

// What is left of it in a doze.
BackendShare remainder_of(BackendShare share, const WorkloadState& workload) {
  const auto& dozer =
      workload.dozing() && workload.paused_by ? workload.paused_by : workload.policy.dozer;
  if (!dozer || !dozer->doze || !dozer->doze->resources) {
    return share;
  }
  const config::Resources& kept = *dozer->doze->resources;
  if (amount_of(share.each, config::gpu_resource) > 0 &&
      amount_of(kept, config::gpu_resource) == 0) {
    share.devices.clear();
  }
  for (auto& [name, amount] : share.each) {
    amount = std::min(amount, amount_of(kept, name));
  }
  return share;
}

config::Resources lack_of(config::Resources whole, const config::Resources& part) {
  for (auto& [name, amount] : whole) {
    amount -= amount_of(part, name);
  }
  std::erase_if(whole, [](const auto& entry) { return entry.second <= 0; });
  return whole;
}

}  // namespace

Occupant holdings_of(const WorkloadState& workload, const PoolStake& stake) {
  using lifecycle::Dozing;
  const ObservedScale& observed = workload.observed();
  const config::Resources use = workload.resources();
  const double gpus = amount_of(use, config::gpu_resource);
  const auto or_all = [&](Devices devices, bool unknown) {
    if (unknown && gpus > 0 && stake.pool != nullptr) {
      devices.insert(devices.end(), stake.pool->devices.begin(), stake.pool->devices.end());
    }
    return devices;
  };
  // Any size can be written, and one that rouse does not manage may be far from what can run.
  const auto replicas = static_cast<unsigned>(observed.replicas.size());
  BackendShare meant{
      .each = use,
      .count = workload.policy.scaled ? std::max(workload.size(), stake.claimed) : replicas,
      .devices = or_all(observed.devices.meant, observed.devices.meant_unknown)};
  for (const Devices& devices : stake.claimed_devices) {
    meant.devices.insert(meant.devices.end(), devices.begin(), devices.end());
  }
  const BackendShare stopping{
      .each = use,
      .count = observed.stopping,
      .devices = or_all(observed.devices.stopping, observed.devices.stopping_unknown)};
  // Replicas beyond the size are about to stop, and a claim brings new ones beside them.
  const BackendShare surplus{
      .each = use,
      .count = replicas - std::min(replicas, stake.claimed > 0 ? workload.size() : meant.count)};

  const config::Resources whole = meant.total();
  config::Resources remainder = remainder_of(meant, workload).total();
  std::erase_if(remainder,
                [&stake](const auto& each) { return stake.forfeited.contains(each.first); });
  const bool paused = workload.paused() && !stake.resume_granted && stake.pool != nullptr;
  const bool pausing = stake.ordered_to_doze ||
                       lifecycle::dozing_at<Dozing::Preparing, Dozing::Pausing>(workload.lifecycle);
  Occupant occupant{.held = paused ? remainder : whole,
                    .keeps_state = workload.dozing() || workload.can_doze()};
  surplus.add_to(occupant.held);
  stopping.add_to(occupant.held);
  if (!stake.ordered_to_stop) {
    occupant.staying = paused || pausing ? remainder : whole;
  }
  if (stake.lingers) {
    stopping.add_to(occupant.staying);
  } else if (workload.can_doze() && !workload.dozing() && !stake.ordered_to_stop && !pausing) {
    occupant.dozing = remainder;
  }
  if (paused) {
    occupant.use = lack_of(whole, remainder);
    occupant.parked_on = std::move(meant.devices);
    std::erase_if(occupant.parked_on, [&remainder](const std::string& device) {
      return remainder.contains(resource_of(device));
    });
  } else {
    occupant.use = use;
    occupant.any_devices = static_cast<unsigned>(std::ceil(std::min(gpus, 1e6)));
  }
  return occupant;
}

}  // namespace rouse::activator
