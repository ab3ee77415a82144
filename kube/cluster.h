#pragma once

#include <optional>
#include <string>

#include "kube/client.h"
#include "kube/departures.h"
#include "kube/events.h"
#include "kube/shared_map.h"
#include "kube/watches.h"

namespace rouse::kube {

// The one connection to a cluster, and what its users share. It must outlive them.
struct Cluster : NonCopyable {
  // Blocks, and throws std::runtime_error if `access` cannot be used.
  Cluster(Loop& loop, HttpClient& http, const Access& access, Watches::Scope scope)
      : client(loop, http, access),
        watches(client, scope),
        events(client),
        home_(access.namespace_name) {}

  // Pins and last sizes, in rouse's own namespace. It is watched from the first call on. No release
  // of the chart can have an object of that name, because of its dot.
  SharedMap& workload_states() {
    return workload_states_ ? *workload_states_
                            : workload_states_.emplace(client, home_, "rouse.workloads");
  }

  // rouse's own namespace.
  [[nodiscard]] const std::string& home() const { return home_; }

  Client client;
  Watches watches;
  EventRecorder events;
  Departures departures;

 private:
  std::string home_;
  std::optional<SharedMap> workload_states_;
};

}  // namespace rouse::kube
