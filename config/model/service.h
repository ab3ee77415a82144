#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "config/model/awake_hours.h"
#include "config/model/backend.h"
#include "config/model/busy.h"
#include "config/model/doze.h"
#include "config/model/driver.h"
#include "config/model/hold.h"
#include "config/model/pool.h"
#include "config/model/protocol.h"
#include "config/model/quiet.h"
#include "config/model/ready.h"
#include "config/model/route.h"
#include "config/model/scale.h"

namespace rouse::config {

// Of a service that comes from a cluster's objects, and so from a tenant.
struct Tenancy {
  // Whether its Service's own address leads to rouse. See PrivatePort::leaving.
  enum class Interception : uint8_t { none, intercepted, leaving };

  bool opted_in = false;  // A `rouse/scale.*` annotation asks for its workload to be scaled.
  bool routed = false;    // Otherwise it is only needed.
  std::string created;    // When its Service was, in RFC 3339 and UTC.
  // The key of a faulty annotation, because of which `scale.retention` has been set to never.
  std::string faulty_annotation;
  std::string environment;  // The namespace that it sleeps and wakes with, if any.
  // A Service selects its pods, so its environment's requests wait for it. Those of a driver that
  // names a Service do anyway.
  bool awaited = false;
  bool terminating = false;  // Its environment is being deleted, so nothing of that may start.
  Interception interception = Interception::none;

  bool operator==(const Tenancy&) const = default;
};

struct Service {
  std::string name;
  std::vector<Route> routes{Route{}};  // As the file has them. See RouteSet for all that there are.
  std::optional<Protocol> protocol;    // Unset: what the port's appProtocol says, else http1.
  std::optional<BackendTls> tls;
  SharedValue<RouteOptions> route_options;
  Driver driver;
  Scale scale;
  std::optional<Doze> doze;
  Hold hold;
  Ready ready;
  ServiceTimeouts timeouts;
  Busy busy;
  std::vector<Quiet> quiet;
  std::vector<std::string> needs;  // Names of services.
  std::vector<AwakeHours> awake;
  std::optional<std::string> pool;
  Resources resources;  // Of one backend. On Kubernetes, what is not here is as the pod requests.
  std::optional<Tenancy> tenancy;
  bool takes_a_share = false;  // Another service's split or mirror sends it requests.

  // Whether it asks to be woken and put to sleep.
  [[nodiscard]] bool scaled() const {
    return !std::holds_alternative<Static>(driver) && (!tenancy || tenancy->opted_in);
  }
  // Whether it gets requests, and not only tunnels.
  [[nodiscard]] bool speaks_http() const;
  // The name or IP address that a backend's certificate must have. Unset: the backend's own IP.
  [[nodiscard]] std::optional<std::string> server_name() const;
  bool operator==(const Service& other) const;
};

}  // namespace rouse::config
