#pragma once

#include <string>

#include "activator/simulation/fleet.h"
#include "activator/simulation/jobs.h"

namespace rouse::activator::simulation {

// Judges what the members of an environment owe each other, by docs/reference/environments.md.
// What holds of any workload is for the other judges.
class EnvironmentJudge : NonCopyable {
 public:
  EnvironmentJudge(World& world, const Plan& plan, Fleets& fleets, const Jobs& jobs);

  // A request from outside has been given a backend.
  void judge_admission(unsigned request) const;
  // A request or a Job has been running for long enough to wake it, with no fault in the way.
  void judge_awake() const;
  // Once the world is at rest.
  void judge_rest() const;

 private:
  void judge_wake(const Fleet& fleet, unsigned size) const;
  void judge_sleep(const Fleet& fleet, Intent& intent) const;

  World& world_;
  const Plan& plan_;
  const Fleets& fleets_;
  const Jobs& jobs_;
  bool sized_by_outsiders_;
};

}  // namespace rouse::activator::simulation
