#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/doze_steps.h"
#include "activator/state/dozing.h"
#include "activator/state/workload_state.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

// One pause or resume of all of a workload's dozing replicas, side by side: by their steps, or else
// by a freeze or a thaw. Destroying it ends the steps.
class DozeRun : NonCopyable {
 public:
  enum class Kind : uint8_t { pause, resume };
  using Addresses = std::map<std::string, SocketAddress>;  // By Replica::key.

  struct Means {
    ScaleTarget& target;
    const DozeSteps::Start& start_steps;
    const Addresses& addresses;
  };

  // `on_end` must only schedule work.
  DozeRun(Kind kind, const WorkloadState& workload, const Means& means,
          std::function<void()> on_end);

  // A replica that has gone is not waited for, and its failure does not count.
  [[nodiscard]] lifecycle::DozeObserved::Run progress() const;
  // Why it has not worked, as a clause.
  [[nodiscard]] std::string fault() const;

 private:
  struct Part {
    std::optional<DozeSteps::Outcome> outcome;
    std::unique_ptr<DozeSteps> steps;
  };

  void start(const Replica& replica, const Means& means);

  Kind kind_;
  const WorkloadState& workload_;
  std::function<void()> on_end_;
  Instant began_;
  std::map<std::string, Part> parts_;  // By Replica::key.
  Lifeline lifeline_;
};

}  // namespace rouse::activator
