#pragma once

#include <functional>

#include "base/time/time.h"

namespace rouse::certs {

// Certificates and tickets age by the calendar, also while the machine is suspended.
using WallClock = std::function<WallTime()>;

inline WallTime wall_time() { return std::chrono::system_clock::now(); }

}  // namespace rouse::certs
