#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/net/address.h"
#include "base/time/time.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

// What the control loop tells the workers about a service.
namespace rouse::activator {

struct ReadyBackend {
  std::string id;
  std::string replica;  // Replica::key.
  SocketAddress address;
  config::Protocol protocol = config::Protocol::http1;
  uint64_t dialling = 0;  // Changes with the settings that its connections are made by.

  bool operator==(const ReadyBackend&) const = default;
};

// Where requests may go. It never changes once it is published.
struct EndpointSnapshot {
  // Which requests the service's environment lets through. For the others there is no backend.
  enum class Passage : uint8_t {
    open,
    members_only,  // Calls among its members pass, or are held.
    asleep,        // They pass while there is a backend, and are refused after that.
  };

  uint64_t serial = 0;
  std::shared_ptr<const config::Service> settings;
  // Whether a request wakes it. Another service of the same workload may have asked for that.
  bool scaled = false;
  std::optional<config::Signal> signal;  // Set if its size follows its load.
  // How often the service has become ready. A request that sees this rise has waited for a wake.
  uint64_t wakes = 0;
  std::vector<ReadyBackend> backends;
  bool dozing = false;  // It has backends, which are paused or on their way into or out of that.
  // Its backends are out only to be frozen, which a connection to them can outlast.
  bool freezing = false;
  // The service whose `doze` counts for its workload, which may be another. Null if there is none.
  std::shared_ptr<const config::Service> dozer;
  Passage passage = Passage::open;
  // A wake has failed: until then requests are refused rather than held.
  Instant refuse_until;
  Instant failing_until;  // Its state is `failing` until then.
  // For those who wait: since when it is waking, and how long that has lately taken.
  std::optional<Instant> waking_since;
  std::optional<Duration> usual_wake;
  // From then on its backends are overdue, and no wake is under way whose failure would say so.
  Instant stalled_from = end_of_time;

  bool operator==(const EndpointSnapshot&) const = default;
};

// Which of a workload's replicas must stay out of every snapshot, by Replica::key.
struct Cordon {
  // Set during a shrink. It names those that stay, since one that appears meanwhile may be chosen.
  std::optional<std::set<std::string>> all_but;
  // Those that the last shrink stopped, which a watch that lags may still list.
  std::set<std::string> gone;

  [[nodiscard]] bool admits(const std::string& replica) const {
    return (!all_but || all_but->contains(replica)) && !gone.contains(replica);
  }
  bool operator==(const Cordon&) const = default;
};

}  // namespace rouse::activator
