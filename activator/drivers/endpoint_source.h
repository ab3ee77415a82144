#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/observable.h"
#include "activator/drivers/scale_target.h"
#include "activator/probe/probe.h"
#include "base/net/address.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

namespace rouse::activator {

class OutputHistory;

// A running replica's port, which may be given requests. One that is stopping, or that its platform
// says must not serve, is not listed.
struct Endpoint {
  // Never reused for another run: a restarted process or container has a new one.
  std::string id;
  // Where it may be listening. The first at which the probe passes is used; without one, the first.
  std::vector<SocketAddress> addresses;
  // It is ready once this has passed, or as soon as it is listed without one.
  std::optional<Probe> probe;
  config::Protocol protocol = config::Protocol::http1;
  std::string replica;  // The key of the Replica that it is a run of, if that is not its id.
  // Its platform calls it ready. One that is not serves only requests that would otherwise wait.
  bool routed = true;

  [[nodiscard]] const std::string& replica_key() const { return replica.empty() ? id : replica; }
  bool operator==(const Endpoint&) const = default;
};

struct ObservedEndpoints {
  // Which endpoints a dependant reaches when it calls the service's own address.
  enum class Reach : uint8_t {
    routed,  // Those that the platform routes to.
    all,     // The call goes through rouse.
    none,    // It should go through rouse, but nothing leads there.
  };

  // All that a ScaleTarget would have to say of a workload at a size of 0. Each is as there.
  struct Rest {
    bool synced = false;
    bool stale = false;
    std::optional<unsigned> last_size;
    config::Resources resources;

    bool operator==(const Rest&) const = default;
  };

  // The first observation is complete, whatever it found. This never becomes false again.
  bool synced = false;
  bool stale = false;  // What follows may be out of date.
  std::vector<Endpoint> endpoints;
  Reach reach = Reach::routed;
  // By Replica::key, the ports of replicas that have served and no longer may. Work may be the very
  // cause of that, so busy checks still ask there.
  std::map<std::string, SocketAddress> lapsed;
  // Names what runs them, if other services or peers can have the same:
  // "shop/deployments.apps/web".
  std::string workload;
  std::string obstacle;            // Why there may be fewer than there should, as a clause.
  std::optional<Failure> failure;  // Starting replicas would not help: "there is no Service a/b".
  // Set by a driver that can tell, for as long as nobody needs to open the workload's target.
  std::optional<Rest> rest;

  [[nodiscard]] bool dependants_reach(const Endpoint& endpoint) const {
    return reach == Reach::all || (reach == Reach::routed && endpoint.routed);
  }
  bool operator==(const ObservedEndpoints&) const = default;
};

// Observes one service's endpoints. It decides nothing, and lives on the control loop.
class EndpointSource : public Observable<ObservedEndpoints> {
 public:
  virtual ~EndpointSource() = default;

  // The service's settings have changed, but not its kind of driver.
  virtual void configure(const config::Service& /*settings*/) {}

  // What sizes the workload that observed() names now. It is asked for once for each workload,
  // however many services lead there, and stays with that workload. Null if nothing can be sized.
  virtual std::shared_ptr<ScaleTarget> open_target() { return nullptr; }
  // The same for the first workload that it has seen at rest, and that it no longer names.
  virtual std::shared_ptr<ScaleTarget> open_former_target() { return nullptr; }

  // Null unless rouse runs the backends, and so reads what they print.
  virtual OutputHistory* output() { return nullptr; }
};

}  // namespace rouse::activator
