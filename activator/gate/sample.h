#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>

#include "base/time/time.h"

namespace rouse::activator {

// How a request has gone wrong, where that says something of its service. The order is stored.
enum class Mishap : uint8_t {
  timed_out,
  broken,
  // A route's guard has refused it.
  forbidden,
  unauthorized,
  rate_limited,
  too_large,
};

// What a service carried in a stretch of time. Those of different workers and peers add up.
struct Sample {
  static constexpr Duration shortest = 5s;

  Instant start;
  Duration length = shortest;
  double request_seconds = 0;  // The time that requests were open in it, added up.
  uint32_t requests = 0;       // That began.
  uint32_t backends = 0;       // The most that took requests.
  std::array<uint32_t, 6> mishaps{};

  [[nodiscard]] uint32_t count(Mishap mishap) const {
    return mishaps.at(static_cast<size_t>(mishap));
  }
  [[nodiscard]] uint32_t failed() const { return count(Mishap::timed_out) + count(Mishap::broken); }
  [[nodiscard]] uint32_t refused() const {
    return count(Mishap::forbidden) + count(Mishap::unauthorized) + count(Mishap::rate_limited) +
           count(Mishap::too_large);
  }
  [[nodiscard]] bool empty() const {
    return request_seconds == 0 && requests + backends + failed() + refused() == 0;
  }

  void add(const Sample& other) {
    request_seconds += other.request_seconds;
    requests += other.requests;
    backends = std::max(backends, other.backends);
    std::ranges::transform(mishaps, other.mishaps, mishaps.begin(), std::plus());
  }

  static Instant start_of(Instant time, Duration step) {
    const Duration past = time.time_since_epoch() % step;
    return time - (past < 0s ? past + step : past);
  }
};

}  // namespace rouse::activator
