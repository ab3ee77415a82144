#include "activator/pool/holdings.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <variant>

#include "config/model/devices.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

using config::gpu_resource;
using config::Resources;

// After this, a member whose doze cannot be stored has to stop to make room.
constexpr Duration longest_storing = 10s;

void add_backends(Resources& total, unsigned count, const Resources& each, const Devices& devices) {
  for (const auto& [name, amount] : each) {
    if (amount * count > 0) {
      total[name] += amount * count;
    }
  }
  for (const std::string& device : devices) {
    total[resource_of(device)] = 1;
  }
}

// What a doze leaves of `whole`, which is for `count` backends.
Resources remainder_of(Resources whole, unsigned count, const WorkloadState& workload,
                       const PoolStake& stake) {
  const auto& dozer =
      workload.dozing() && workload.paused_by ? workload.paused_by : workload.policy.dozer;
  if (dozer && dozer->doze && dozer->doze->resources) {
    const Resources& kept = *dozer->doze->resources;
    const bool keeps_devices = !whole.contains(gpu_resource) || amount_of(kept, gpu_resource) > 0;
    for (auto& [name, amount] : whole) {
      if (!keeps_devices || !name.starts_with(device_prefix)) {
        amount = std::min(amount, amount_of(kept, name) * count);
      }
    }
  }
  std::erase_if(whole, [&stake](const auto& entry) {
    return entry.second <= 0 || stake.claim.forfeited.contains(entry.first);
  });
  return whole;
}

// Has `occupant`, which holds all that it uses, keep only `remainder` and ask for the rest.
void park(Occupant& occupant, Resources remainder, Devices devices) {
  occupant.use = std::exchange(occupant.held, std::move(remainder));
  for (auto& [name, amount] : occupant.use) {
    amount -= amount_of(occupant.held, name);
  }
  std::erase_if(occupant.use, [](const auto& entry) { return entry.second <= 0; });
  std::erase_if(devices, [&occupant](const std::string& device) {
    return occupant.held.contains(resource_of(device));
  });
  occupant.parked_on = std::move(devices);
  occupant.any_devices = 0;
}

// A backend whose devices are unknown may be on any.
Devices or_all_devices(Devices devices, bool unknown, const config::Pool* pool) {
  if (unknown && pool != nullptr) {
    devices.insert(devices.end(), pool->devices.begin(), pool->devices.end());
  }
  return devices;
}

}  // namespace

Occupant holdings_of(const WorkloadState& workload, const PoolStake& stake) {
  using lifecycle::Dozing;
  const ObservedScale& observed = workload.observed();
  const Resources each = workload.resources();
  const double gpus = amount_of(each, gpu_resource);
  // Any size can be written, and one that rouse does not manage may be far from what can run.
  const auto replicas = static_cast<unsigned>(observed.replicas.size());
  const unsigned meant =
      workload.policy.scaled ? std::max(workload.size(), stake.claim.size) : replicas;
  Devices devices = or_all_devices(observed.devices.meant,
                                   observed.devices.meant_unknown && gpus > 0, stake.pool);
  for (const Devices& claimed : stake.claim.devices) {
    devices.insert(devices.end(), claimed.begin(), claimed.end());
  }
  Occupant occupant{.keeps_state = workload.dozing() || workload.can_doze(),
                    .use = each,
                    .any_devices = static_cast<unsigned>(std::ceil(std::min(gpus, 1e6)))};
  add_backends(occupant.held, meant, each, devices);

  const auto remainder = [&] { return remainder_of(occupant.held, meant, workload, stake); };
  const bool parks = workload.paused() && !stake.claim.resumes && stake.pool != nullptr;
  // Until the store says that the pause has ended, the next leader would resume it without asking.
  const bool unstored = parks && observed.storing_doze;
  const Resources whole = unstored ? occupant.held : Resources{};
  if (parks) {
    park(occupant, remainder(), std::move(devices));
  }
  if (!stake.ordered_to_stop) {
    const bool pausing =
        !workload.paused() &&
        (stake.ordered_to_doze ||
         lifecycle::dozing_at<Dozing::Preparing, Dozing::Pausing>(workload.lifecycle));
    occupant.staying = pausing ? remainder() : occupant.held;
    if (workload.can_doze() && !workload.dozing() && !pausing) {
      occupant.dozing = remainder();
    }
  }
  if (unstored) {
    occupant.held = whole;
    const Instant since = std::get<Dozing>(workload.lifecycle).since;
    if (!stake.ordered_to_stop && workload.now() > since + longest_storing) {
      occupant.staying = whole;
    }
  }

  // Replicas beyond the size are about to stop, and a claim brings new ones beside them.
  const unsigned surplus =
      replicas - std::min(replicas, stake.claim.size > 0 ? workload.size() : meant);
  const Devices leaving = or_all_devices(observed.devices.stopping,
                                         observed.devices.stopping_unknown && gpus > 0, stake.pool);
  add_backends(occupant.held, surplus + observed.stopping, each, leaving);
  if (stake.lingers) {
    add_backends(occupant.staying, observed.stopping, each, leaving);
  }
  return occupant;
}

}  // namespace rouse::activator
