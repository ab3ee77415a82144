#pragma once

#include <functional>
#include <thread>

#include "conformance/support/harness/connection.h"

namespace rouse::conformance {

inline Instant now() { return std::chrono::steady_clock::now(); }

// False if `holds` has not come true within `limit`.
[[nodiscard]] inline bool eventually(const std::function<bool()>& holds,
                                     Duration limit = wait_limit) {
  const Instant start = now();
  while (!holds()) {
    const Duration waited = now() - start;
    if (waited > limit) {
      return false;
    }
    std::this_thread::sleep_for(1ms + waited / 50);
  }
  return true;
}

// False as soon as `holds` does not, within `span`.
[[nodiscard]] inline bool throughout(Duration span, const std::function<bool()>& holds) {
  return !eventually([&holds] { return !holds(); }, span);
}

}  // namespace rouse::conformance
