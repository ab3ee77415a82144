#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "activator/drivers/devices.h"
#include "activator/simulation/events.h"
#include "base/time/time.h"

namespace rouse::activator::simulation {

// A pod or a process, as it truly is. It takes connections only while it is ready.
struct Pod {
  enum class Phase : uint8_t { starting, hung, broken, ready, stopping };

  // A request that it has.
  struct Guest {
    std::string limited_by;  // The peer and service whose `limit` it counts against, if any.
    std::function<void(Event)> cut;
    bool member = false;  // It comes from its own environment.
  };

  [[nodiscard]] bool live() const { return phase != Phase::stopping; }
  [[nodiscard]] bool ready() const { return phase == Phase::ready; }
  [[nodiscard]] bool has_guest(bool member) const {
    return std::ranges::any_of(guests,
                               [=](const auto& each) { return each.second.member == member; });
  }
  [[nodiscard]] bool works_at(Instant time) const {
    return std::ranges::any_of(
        work, [time](const auto& span) { return span.first <= time && time < span.second; });
  }

  std::string key;
  uint16_t port = 0;
  unsigned ordinal = 0;
  std::string command;  // Of a process: the version that it was started with.
  std::optional<Devices> devices;
  Instant created_at;
  uint64_t first_version = 0;  // Of its fleet, that shows it.
  uint64_t stop_version = 0;   // That shows it to be stopping.
  unsigned run = 0;
  Phase phase = Phase::starting;
  std::optional<Instant> ready_at;
  // It has been ready, or has ended. Until then it does work that no check sees, as a migration is.
  bool started = false;
  bool outdated = false;  // A rollout is to replace it.
  bool replaced = false;  // Its platform puts another beside it, which no pool can prevent.
  std::map<unsigned, Guest> guests;                 // By the request's number.
  std::map<unsigned, std::function<void()>> calls;  // Hangs up each that it has made.
  Instant last_request_end;
  std::vector<std::pair<Instant, Instant>> work;  // Begun by requests, and outlasting them.
  Instant unreadable_until;
  std::set<std::string> read_as_busy_by;  // The peers whose latest reading says so.
  std::set<unsigned> quiet_guests;

  bool paused = false;      // From the arrival of a pause until the end of a resume.
  bool holds_less = false;  // From the end of a pause until the arrival of a resume.
  bool last_step_pauses = false;
  Instant steps_end_at;  // When it has done the steps that have arrived.
};

}  // namespace rouse::activator::simulation
