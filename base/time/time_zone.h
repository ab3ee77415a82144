#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/time/time.h"

namespace date {
class time_zone;  // NOLINT(*-identifier-naming): the library's.
}

namespace rouse {

// One of the system's zones. Its file is read when it is first found, and kept.
class TimeZone {
 public:
  // In any letter case.
  static std::optional<TimeZone> find(std::string_view name);
  // That of $TZ, else of /etc/localtime, else UTC. Unset on a system without zone files.
  static std::optional<TimeZone> local();

  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::chrono::local_days day_of(WallTime time) const;
  // They differ for a reading that the clocks show twice. One that they skip is when they do so.
  [[nodiscard]] WallTime first_at(std::chrono::local_seconds reading) const;
  [[nodiscard]] WallTime last_at(std::chrono::local_seconds reading) const;

 private:
  explicit TimeZone(const date::time_zone& zone) : zone_(&zone) {}

  const date::time_zone* zone_;
};

}  // namespace rouse
