#include "app/connection_limits.h"

#include <algorithm>
#include <variant>

#include "base/log/log.h"
#include "config/model/config.h"
#include "config/ports/record.h"

namespace rouse::app {
namespace {

size_t descriptors_beside_traffic(const config::Config& config, size_t workers) {
  constexpr size_t for_the_control_loop = 32;
  constexpr size_t for_a_worker = 24;  // Its loop, and its pipes for splice.
  constexpr size_t for_a_backend = 4;  // Its supervisor, its output and its probes.
  size_t count = admin_connections + for_the_control_loop +
                 (workers * (for_a_worker + config.listeners.size()));
  for (const config::Service& service : config.services) {
    const bool has_processes = std::holds_alternative<config::Process>(service.driver);
    count += for_a_backend * (has_processes ? service.scale.max.value_or(1) : 1);
  }
  return count;
}

}  // namespace

size_t room_for_private_ports(size_t descriptors) {
  return std::min(config::ports::most_numbers, descriptors / 4);
}

ConnectionLimits connection_limits(const config::Config& config, size_t workers,
                                   size_t descriptors) {
  const size_t reserved = descriptors_beside_traffic(config, workers) +
                          (config.cluster.advertise ? room_for_private_ports(descriptors) : 0);
  const size_t room = descriptors - std::min(reserved, descriptors / 2);
  const size_t affordable = room / 2;  // Each client may need a connection to a backend too.
  if (config.limits.connections > affordable) {
    Log().warn("limits.connections is above the {} that a limit of {} open files leaves room for",
               affordable, descriptors);
  }
  const size_t clients = config.limits.connections.value_or(affordable);
  return {.clients = clients, .backends = room - std::min(clients, affordable)};
}

}  // namespace rouse::app
