#pragma once

#include <string_view>
#include <vector>

#include "activator/busy/check.h"
#include "activator/simulation/fleet.h"

namespace rouse::activator::simulation {

// A busy check that finds the work which requests have left behind, by a sample that may lag.
class WorkCheck final : public Check {
 public:
  WorkCheck(World& world, Thread& control, Fleet& fleet)
      : world_(world), control_(control), fleet_(fleet), answer_(control, [this] { answer(); }) {}

  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  void read(std::vector<Subject> subjects, OnReadings on_readings) override;

 private:
  void answer();

  World& world_;
  Thread& control_;
  Fleet& fleet_;
  Readings readings_;
  OnReadings on_readings_;
  Timer answer_;
};

}  // namespace rouse::activator::simulation
