#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "activator/driver.h"
#include "activator/rotation.h"
#include "config/model.h"

namespace rouse::activator {

enum class State : uint8_t { asleep, waking, awake, stopping, failing };

struct DatedFailure {
  Instant time;
  Failure failure;
};

// A service at one moment.
struct Status {
  const config::Service* settings = nullptr;
  Instant time;
  State state = State::asleep;
  Instant since;  // Of the state.
  unsigned desired = 0;
  unsigned ready = 0;
  Usage usage;
  bool stale = false;
  std::string obstacle;
  std::optional<Instant> sleeps_at;
  Instant retry_at;
  std::optional<Visit> woken_by;
  std::optional<DatedFailure> last_failure;
};

std::string_view name_of(State state);

// "GET /api from 10.0.3.7 (curl/8.5.0)".
std::string summary_of(const Visit& visit);

// One sentence: why the service is in its state, and what comes next.
std::string explain(const Status& status);

}  // namespace rouse::activator
