#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/time.h"
#include "config/model.h"

// What the control loop and the workers tell each other about a service.
namespace rouse::activator {

struct ReadyBackend {
  std::string id;
  SocketAddress address;
  config::Protocol protocol = config::Protocol::http1;

  bool operator==(const ReadyBackend&) const = default;
};

// From the control loop: where requests may go. It never changes once it is published.
struct Rotation {
  uint64_t serial = 0;
  // How often the service has become ready. A request that sees this rise has waited for a wake.
  uint64_t wakes = 0;
  std::vector<ReadyBackend> backends;
  // A wake has failed: until then requests are refused rather than held.
  Instant refuse_until;
};

// Who sent a request.
struct Visit {
  Instant time;
  Ip client;
  std::string method;
  std::string path;
  std::string user_agent;
};

// From a worker, or added up over all of them.
struct Usage {
  size_t in_flight = 0;
  size_t held = 0;
  std::optional<Instant> last_end;
  std::optional<Visit> last_visit;
  std::map<SocketAddress, size_t> in_flight_by_backend;
  std::optional<SocketAddress> unreachable;  // A backend in the rotation that takes no connection.

  [[nodiscard]] bool active() const { return in_flight + held > 0; }

  void add(const Usage& other) {
    in_flight += other.in_flight;
    held += other.held;
    unreachable = std::max(unreachable, other.unreachable);
    last_end = std::max(last_end, other.last_end);
    if (other.last_visit && (!last_visit || other.last_visit->time > last_visit->time)) {
      last_visit = other.last_visit;
    }
    for (const auto& [address, count] : other.in_flight_by_backend) {
      in_flight_by_backend[address] += count;
    }
  }
};

}  // namespace rouse::activator
