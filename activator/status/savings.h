#pragma once

#include <optional>

#include "activator/status/status.h"

namespace rouse::activator {

// Adds up for how long a service has slept, and what that has saved.
class Savings {
 public:
  // `each_second` is unset unless it sleeps.
  void sync(std::optional<Resources> each_second, Instant now);
  void add_to(Status& status) const;

 private:
  void add_latest(Duration& time_asleep, Resources& saved, Instant now) const;

  std::optional<Resources> each_second_;
  Instant since_;  // When that last changed. The totals reach up to then.
  Duration time_asleep_{};
  Resources saved_;
};

}  // namespace rouse::activator
