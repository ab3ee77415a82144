#pragma once

#include <functional>
#include <optional>
#include <string>

#include "activator/gate/endpoint_snapshot.h"
#include "activator/gate/usage.h"
#include "activator/members/order.h"
#include "activator/scaler/load.h"
#include "base/non_copyable.h"

namespace rouse::activator {

// What a peer that does not lead tells the one that does, unasked.
struct Share {
  Load load;
  std::optional<bool> woke;  // Whether a wake that has just ended became ready.
  bool waits = false;        // A wake waits for room in a pool, which only the leader can grant.
};

// The other replicas of rouse, as a workload sees them. Workloads are named as in
// ObservedEndpoints, environments with Environment::peer_prefix, and callbacks come from the
// control loop, within seconds.
class PeerGroup : NonCopyable {
 public:
  virtual ~PeerGroup() = default;

  [[nodiscard]] virtual bool leading() const = 0;
  // For people. Empty if none is known to lead.
  [[nodiscard]] virtual std::string leader() const = 0;

  virtual void share(const std::string& workload, const Share& share) = 0;
  // Each applies the cordon and then tells its usage. If one does not, the sum has a doubt.
  virtual void poll_usage(const std::string& workload, const Cordon& cordon,
                          std::function<void(const Usage&)> callback) = 0;
  virtual void relay_sleep(const std::string& workload, bool force, OnOrderDone on_done) = 0;
};

}  // namespace rouse::activator
