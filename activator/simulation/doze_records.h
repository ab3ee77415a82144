#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "activator/simulation/watch.h"

namespace rouse::activator::simulation {

// One peer's side of a workload's keys in the ConfigMap, as DozeStore and SharedMap keep them. It
// has a watch of its own, which may be ahead of that of the pods, or behind it.
class DozeRecords : NonCopyable {
 public:
  DozeRecords(World& world, Thread& control, Fleet& fleet, const Plan& plan)
      : watch(world, control, fleet, plan.watch_lag),
        world_(world),
        faults_(plan.faults),
        answer_(control, [this] { take_answer(); }) {}

  std::optional<DozeRecord> observe();
  void store(const std::optional<DozeRecord>& record);
  [[nodiscard]] bool storing() const { return !unwritten_.empty(); }

  Watch watch;

 private:
  [[nodiscard]] DozeKeys keys() const;
  void set(const std::string& key, const std::optional<DozeRecord>& value);
  void write();
  void take_answer();

  World& world_;
  const Faults& faults_;
  std::set<std::string> known_;
  DozeKeys unwritten_;
  DozeKeys sent_;
  std::shared_ptr<Sighting> reply_;  // Its version is 0 until the write has landed.
  Sighting last_reply_;
  Timer answer_;
};

}  // namespace rouse::activator::simulation
