#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "config/model/cluster.h"
#include "config/ports/beacon.h"
#include "config/ports/record.h"
#include "kube/cluster.h"
#include "kube/objects.h"

namespace rouse::config::ports {

// What is known of another replica.
struct Vitals {
  // As the Service of `cluster.peers` lists it.
  enum class Pod : uint8_t { absent, unready, terminating, ready };

  BeaconWatch::State beacon = BeaconWatch::State::silent;
  Pod pod = Pod::absent;
  bool was_ready = false;
  bool stopping = false;  // It has said so, and is unready on purpose.
  Instant last_sign;      // When it was last lit or ready, or else first heard of.

  // When it counts as gone, unless something changes. A mistake costs little: it joins again.
  [[nodiscard]] Instant gone_at() const;
};

// Finds the replicas that have gone without a word. A beacon tells of a crash, and the pod's
// readiness of a process that hangs or a node that is lost.
class FailureDetector : NonCopyable {
 public:
  // `on_change` must only schedule work.
  FailureDetector(kube::Cluster& cluster, const Cluster& settings, std::function<void()> on_change);

  // The ids of those among `replicas` that have gone.
  std::set<std::string> gone(const std::vector<Replica>& replicas, const Replica& self);
  // Those of the pods that the Service of `cluster.peers` lists.
  [[nodiscard]] std::map<Ip, std::string> nodes() const;

 private:
  struct Watched {
    Watched(Loop& loop, const SocketAddress& address, const std::function<void()>& on_change)
        : beacon(loop, address, on_change), vitals{.last_sign = loop.now()} {}

    BeaconWatch beacon;
    Vitals vitals;
  };

  [[nodiscard]] Vitals::Pod pod_at(const Ip& address) const;

  Loop& loop_;
  std::function<void()> on_change_;
  std::optional<kube::Store<kube::EndpointSlice>::Selection> peers_;
  std::map<std::string, Watched> watched_;  // By id.
  Timer timer_{loop_, on_change_};
};

}  // namespace rouse::config::ports
