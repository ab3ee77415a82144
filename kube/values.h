#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"

namespace rouse::kube {

// "1503217n", "2Gi", "1e3".
std::optional<double> parse_quantity(std::string_view text);

// Fractions of a second are dropped.
std::optional<std::chrono::sys_seconds> parse_rfc3339(const std::string& text);
// The same, for the years that a WallTime can hold.
std::optional<WallTime> parse_time(const std::string& text);

}  // namespace rouse::kube
