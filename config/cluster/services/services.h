#pragma once

#include <memory>
#include <vector>

#include "config/cluster/problems.h"
#include "config/cluster/secrets/secret_finder.h"
#include "config/cluster/services/readings.h"
#include "config/cluster/services/targets.h"
#include "config/model/fwd.h"

namespace rouse::config {

// Gives targets their settings. A service that has not changed since the last round keeps its
// pointer.
class ServiceMaker {
 public:
  // Their services, by name. What the targets need is added to them.
  std::vector<std::shared_ptr<const Service>> make(Targeter& targeter, Readings& readings,
                                                   SecretFinder& secrets, Problems& problems);

 private:
  std::vector<std::shared_ptr<const Service>> services_;
};

}  // namespace rouse::config
