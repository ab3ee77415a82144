#include "config/rules/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <string_view>
#include <variant>

#include "base/text/text.h"
#include "config/model/config.h"
#include "config/model/devices.h"

namespace rouse::config {
namespace {

constexpr std::string_view not_for_pods =
    "Kubernetes chooses a pod's cards itself; give pods a pool without devices";

double gpus_in(const Resources& resources) {
  const auto entry = resources.find(gpu_resource);
  return entry == resources.end() ? 0 : entry->second;
}

bool sets_own_devices(const Driver& driver) {
  const auto sets = [](const auto& each) {
    if constexpr (requires { each.env; }) {
      return each.env.contains(devices_variable);
    } else {
      return false;
    }
  };
  return std::visit(sets, driver);
}

class DeviceRules {
 public:
  DeviceRules(const Reading& reading, const Node& effective, Diagnostics& diagnostics)
      : reading_(reading), effective_(effective), report_(diagnostics) {}

  void check() {
    for (const Pool& pool : reading_.config.pools) {
      const Node& node = node_of("pools", pool.name);
      if (pool.devices.empty() || reading_.faulty.contains(&node)) {
        continue;
      }
      check_pool(pool, node);
      for (const Service& service : reading_.config.services) {
        if (service.pool == pool.name) {
          check_member(service, node_of("services", service.name));
        }
      }
    }
  }

 private:
  void check_pool(const Pool& pool, const Node& node) {
    if (gpus_in(pool.capacity) != static_cast<double>(pool.devices.size())) {
      fail(node, "devices",
           fmt::format("has {0} in all, so capacity must have {1}: {0}", pool.devices.size(),
                       gpu_resource));
    }
    for (const std::string& device : pool.devices) {
      if (const std::string clash = clash_of(device); !clash.empty()) {
        fail(node, "devices", clash);
        break;
      }
      pools_.emplace(device, pool.name);
      if (pools_.size() > most_devices) {
        fail(node, "devices", fmt::format("there are over {} in all", most_devices));
        break;
      }
    }
    if (!pool.namespaces.empty()) {
      fail(node, "namespaces", not_for_pods);
    }
    if (const Node* name = effective_.find("defaults.pool");
        name != nullptr && name->text == pool.name && reading_.config.cluster.serves_tenants()) {
      fail(effective_, "defaults.pool", not_for_pods);
    }
  }

  // Why it could be one of the cards before it. Empty if it is not.
  [[nodiscard]] std::string clash_of(const std::string& device) const {
    const bool is_index = is_digit(device.front());
    for (const auto& [other, pool] : pools_) {
      if (is_index != is_digit(other.front())) {
        return fmt::format("{} and {} could be the same card; name all by index, or all by UUID",
                           quote(other), quote(device));
      }
      // CUDA takes the start of a UUID for the whole.
      if (is_index ? other == device : other.starts_with(device) || device.starts_with(other)) {
        return fmt::format("{} is already in the pool {}", quote(device), quote(pool));
      }
    }
    return {};
  }

  void check_member(const Service& service, const Node& node) {
    if (reading_.faulty.contains(&node)) {
      return;
    }
    const double gpus = gpus_in(service.resources);
    const double kept =
        service.doze && service.doze->resources ? gpus_in(*service.doze->resources) : gpus;
    if (std::holds_alternative<Kubernetes>(service.driver)) {
      fail(node, "pool", not_for_pods);
    } else if (gpus != std::floor(gpus)) {
      fail(node, "resources",
           fmt::format("{} is {}, but a pool with devices gives out whole cards; to share a card, "
                       "give it a pool of its own without devices",
                       gpu_resource, gpus));
    } else if (kept != 0 && kept < gpus) {
      fail(node, "doze.resources",
           fmt::format("{} is {}, but in a pool with devices a backend keeps all of its cards or "
                       "none",
                       gpu_resource, kept));
    } else if (gpus > 0 && sets_own_devices(service.driver)) {
      const bool is_process = std::holds_alternative<Process>(service.driver);
      fail(node, fmt::format("{}.env.{}", is_process ? "process" : "commands", devices_variable),
           "is set by rouse, from the devices of its pool; leave it out");
    }
  }

  [[nodiscard]] const Node& node_of(std::string_view section, const std::string& name) const {
    return *effective_.closest(section).entries.at(name).value;
  }

  void fail(const Node& from, std::string_view path, std::string_view message) {
    report_.error(from.closest(path).position, path, message);
  }

  const Reading& reading_;
  const Node& effective_;
  Diagnostics& report_;
  std::map<std::string, std::string> pools_;  // By device.
};

}  // namespace

void check_devices(const Reading& reading, const Node& effective, Diagnostics& diagnostics) {
  DeviceRules(reading, effective, diagnostics).check();
}

}  // namespace rouse::config
