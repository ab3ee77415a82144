#include "activator/service/schedule.h"

#include <algorithm>
#include <utility>

#include "base/time/time_zone.h"

namespace rouse::activator {
namespace {

using std::chrono::days;

// Timers do not count a suspend, and the wall clock may be set.
constexpr Duration wall_clock_check = 1min;
// What is open for longer than a week never closes.
constexpr days schedule_horizon{8};

using Stretch = std::pair<WallTime, WallTime>;

void add_stretches(const config::AwakeHours& hours, WallTime now, std::vector<Stretch>& stretches) {
  const TimeZone zone = TimeZone::find(hours.zone).value();
  const auto today = zone.day_of(now);
  for (auto day = today - days(1); day <= today + schedule_horizon + days(1); day += days(1)) {
    if (hours.days[std::chrono::weekday(day).iso_encoding() - 1]) {
      stretches.emplace_back(zone.first_at(day + hours.from),
                             zone.last_at(day + hours.to + days(hours.to > hours.from ? 0 : 1)));
    }
  }
}

}  // namespace

SchedulePhase phase_at(const std::vector<config::AwakeHours>& all, WallTime now) {
  std::vector<Stretch> stretches;
  for (const config::AwakeHours& hours : all) {
    add_stretches(hours, now, stretches);
  }
  std::erase_if(stretches, [now](const Stretch& s) { return s.second <= std::max(now, s.first); });
  std::ranges::sort(stretches);
  if (stretches.empty() || now < stretches.front().first) {
    return {.until = stretches.empty() ? WallTime::max() : stretches.front().first};
  }
  WallTime end = now;
  for (const auto& [from, to] : stretches) {
    end = from <= end ? std::max(end, to) : end;
  }
  return {.open = true, .until = end < now + schedule_horizon ? end : WallTime::max()};
}

void Schedule::configure(const std::vector<config::AwakeHours>& hours) {
  if (std::exchange(hours_, hours) != hours) {
    sync();
  }
}

std::optional<Instant> Schedule::closes_at() const {
  return open_ ? std::optional(until_) : std::nullopt;
}

std::optional<Instant> Schedule::opens_at() const {
  return open_ || until_ == end_of_time ? std::nullopt : std::optional(until_);
}

void Schedule::sync() {
  const Instant now = clock_.now();
  const WallTime wall = to_wall_time(now);
  const SchedulePhase phase = phase_at(hours_, wall);
  // Never before the timer, or a backend could be stopped while this is open, and be woken again.
  const Instant until = phase.until == WallTime::max()
                            ? end_of_time
                            : now + std::max<Duration>(phase.until - wall, 1ms);
  const bool moved = std::chrono::abs(until - std::exchange(until_, until)) > 1s;
  timer_.start_at(hours_.empty() ? end_of_time : std::min(until, now + wall_clock_check));
  if (std::exchange(open_, phase.open) != phase.open || moved) {
    on_change_();
  }
}

}  // namespace rouse::activator
