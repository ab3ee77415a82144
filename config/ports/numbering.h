#pragma once

#include <chrono>
#include <cstdint>
#include <map>

#include "config/ports/record.h"
#include "config/ports/view.h"

namespace rouse::config::ports {

// How long a number rests between two ports.
inline constexpr std::chrono::seconds number_rest = std::chrono::minutes(10);

enum class Shortage : uint8_t {
  range,  // No number is free.
  share,  // The namespace has 75% of those that the others leave free.
};

// Gives each port of `view` a number in `range` that every replica can bind, and releases those
// that nothing uses. Returns the Services with a port that is left without any. It does no I/O.
std::map<ObjectName, Shortage> assign_numbers(Record& record, const View& view, PortRange range,
                                              std::chrono::sys_seconds now);

}  // namespace rouse::config::ports
