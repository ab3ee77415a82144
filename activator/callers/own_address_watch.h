#pragma once

#include <list>
#include <optional>

#include "activator/callers/shared_directory.h"
#include "config/model/cluster.h"
#include "kube/cluster.h"
#include "kube/objects.h"

namespace rouse::activator::callers {

// Reads from EndpointSlices which addresses are rouse's, and which other Services lead to this one.
class OwnAddressWatch : NonCopyable {
 public:
  OwnAddressWatch(kube::Cluster& cluster, const config::Cluster& settings, const Ip& address,
                  SharedDirectory& directory);

 private:
  using Slices = kube::Store<kube::EndpointSlice>::Selection;

  void sync();

  Loop& loop_;
  Ip address_;
  config::PortRange range_;
  SharedDirectory& directory_;
  Timer timer_{loop_, [this] { sync(); }};
  Instant rested_at_;
  std::optional<Slices> of_peers_;
  std::list<Slices> of_namespaces_;
};

}  // namespace rouse::activator::callers
