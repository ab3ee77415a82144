#pragma once

#include <chrono>
#include <string>

namespace rouse {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

inline constexpr Duration never = Duration::max();
inline constexpr Instant end_of_time = Instant::max();

// `start + wait`, which stays at the end of time instead of overflowing.
constexpr Instant after(Instant start, Duration wait) {
  return wait >= end_of_time - start ? end_of_time : start + wait;
}

// For people: "250 ms", "1.4 s", "4 min 48 s", "2 h 5 min".
std::string describe(Duration duration);

// RFC 3339 in UTC, with milliseconds.
std::string timestamp(WallTime time);

WallTime to_wall_time(Instant instant);

}  // namespace rouse
