#include "base/time/time_zone.h"

#include <date/tz.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

#include "base/text/text.h"

namespace rouse {

std::optional<TimeZone> TimeZone::find(std::string_view name) {
  try {
    const auto& zones = date::get_tzdb().zones;
    const auto zone = std::ranges::find_if(zones, [name](const date::time_zone& each) {
      return equal_ignoring_case(each.name(), name);
    });
    if (zone == zones.end()) {
      return std::nullopt;
    }
    static_cast<void>(zone->get_info(date::sys_seconds{}));
    return TimeZone(*zone);
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<TimeZone> TimeZone::local() {
  const char* chosen = secure_getenv("TZ");
  try {
    return find(chosen != nullptr ? chosen : date::current_zone()->name());
  } catch (const std::runtime_error&) {
    return find("UTC");
  }
}

const std::string& TimeZone::name() const { return zone_->name(); }

std::chrono::local_days TimeZone::day_of(WallTime time) const {
  return std::chrono::local_days(
      std::chrono::floor<std::chrono::days>(zone_->to_local(time).time_since_epoch()));
}

WallTime TimeZone::first_at(std::chrono::local_seconds reading) const {
  return zone_->to_sys(date::local_seconds(reading.time_since_epoch()), date::choose::earliest);
}

WallTime TimeZone::last_at(std::chrono::local_seconds reading) const {
  return zone_->to_sys(date::local_seconds(reading.time_since_epoch()), date::choose::latest);
}

}  // namespace rouse
