#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "config/cluster/round.h"
#include "config/cluster/services/draft.h"
#include "config/cluster/workloads/environments.h"
#include "config/model/fwd.h"
#include "config/model/pool.h"

namespace rouse::config {

// Gives targets their settings. A service that has not changed since the last round keeps its
// pointer.
class ServiceMaker {
 public:
  explicit ServiceMaker(std::vector<Pool> pools) : pools_(std::move(pools)) {}

  // Their services, by name. What the targets need is added to them, and so are the other members
  // of environments.
  std::vector<std::shared_ptr<const Service>> make(const Round& round, Environments& environments);

 private:
  void check_pool(Service& service, const Target& target, const Round& round) const;

  std::vector<Pool> pools_;  // By name.
  std::vector<std::shared_ptr<const Service>> services_;
};

}  // namespace rouse::config
