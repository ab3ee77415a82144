#pragma once

#include <cstdint>
#include <string>

#include "activator/simulation/events.h"

namespace rouse::activator::simulation {

struct Outcome {
  std::string violation;  // Empty if every invariant has held.
  std::string trace;
};

// A few seconds of requests and faults, and then time for everything to come to rest. The seed
// decides all of it.
Outcome play(uint64_t seed, Tally& tally, bool traced);

}  // namespace rouse::activator::simulation
