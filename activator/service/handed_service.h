#pragma once

#include <map>
#include <optional>
#include <string>

#include "activator/drivers/local/handed_backends.h"
#include "activator/drivers/local/output_history.h"
#include "activator/gate/usage.h"
#include "activator/workload/handed_workload.h"
#include "base/net/address.h"

namespace rouse::activator {

// What a service gives to its like in the process that takes over at an upgrade.
struct HandedService {
  HandedBackends backends;
  HandedWorkload workload;
  // By Endpoint::id. They are not probed again, since one that is at work may not answer.
  std::map<std::string, SocketAddress> ready;
  std::optional<OutputHistory::Excerpt> output;
  std::optional<Instant> awake_since;
  // As older processes have told this one. Its own workers report to the new process themselves.
  std::optional<Visit> last_visit;
  std::string history;  // From write_history(), or empty.
};

}  // namespace rouse::activator
