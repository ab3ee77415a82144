#pragma once

#include <string>

#include "activator/simulation/fleet.h"

namespace rouse::activator::simulation {

// Judges what ties workloads to each other: their pool, and their needs.
class TiesJudge : NonCopyable {
 public:
  TiesJudge(World& world, const Plan& plan, const Fleets& fleets)
      : world_(world),
        plan_(plan),
        fleets_(fleets),
        order_is_up_to_rouse_(!plan.faults.outsiders && !plan.faults.reloads) {}

  // Each comes after the change. A resume is a growth too.
  void judge_pool(const Fleet& grown, const Intent& grant) const;
  void judge_dependants(const Fleet& paused) const;
  void judge_needs(const Fleet& resumed) const;
  // Once no request has come for longer than `doze.after`, and there are no more faults.
  void judge_idle() const;

 private:
  [[nodiscard]] const Fleet* awake_dependant_of(const std::string& need) const;
  void judge_devices() const;

  World& world_;
  const Plan& plan_;
  const Fleets& fleets_;
  // Others start and stop pods in any order, and a reload may add a need at any moment.
  bool order_is_up_to_rouse_;
};

}  // namespace rouse::activator::simulation
