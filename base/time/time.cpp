#include "base/time/time.h"

#include <fmt/chrono.h>

namespace rouse {

std::string describe(Duration duration) {
  if (duration == never) {
    return "ever";
  }
  if (duration < 1s) {
    return fmt::format("{} ms", std::max(duration, 0ns) / 1ms);
  }
  const auto two_units = [&](Duration large, const char* name, Duration small, const char* rest) {
    const auto remainder = duration % large / small;
    return remainder == 0 ? fmt::format("{} {}", duration / large, name)
                          : fmt::format("{} {} {} {}", duration / large, name, remainder, rest);
  };
  if (duration < 1min) {
    const auto tenths = duration < 10s ? duration % 1s / 100ms : 0;
    return tenths == 0 ? fmt::format("{} s", duration / 1s)
                       : fmt::format("{}.{} s", duration / 1s, tenths);
  }
  if (duration < 1h) {
    return two_units(1min, "min", 1s, "s");
  }
  return duration < 24h ? two_units(1h, "h", 1min, "min") : two_units(24h, "d", 1h, "h");
}

std::string timestamp(WallTime time) {
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(time)),
                     time.time_since_epoch() % 1s / 1ms);
}

WallTime to_wall_time(Instant instant) {
  const WallTime now = std::chrono::system_clock::now();
  return now + std::min(instant - std::chrono::steady_clock::now(), WallTime::max() - now);
}

}  // namespace rouse
