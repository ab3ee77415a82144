#include "activator/status/digest.h"

#include <fmt/format.h>

#include <string_view>

#include "activator/probe/ready_command.h"
#include "activator/status/clauses.h"
#include "activator/status/pollers.h"

namespace rouse::activator {
namespace {

constexpr Duration lasting_request = 1min;

// In whole seconds, since the two clocks are never read at quite the same moment.
std::string date_of(Instant time) {
  std::string date = timestamp(std::chrono::round<std::chrono::seconds>(to_wall_time(time)));
  return date.replace(date.find('.'), std::string::npos, "Z");
}

// Its readers are not operators, and a pool's other members may be other tenants'.
std::string fit_for_tenants(std::string_view obstacle) {
  if (const size_t start = obstacle.find("it waits to learn what "); start != std::string::npos) {
    return fmt::format("{}it waits for room in its pool", obstacle.substr(0, start));
  }
  return std::string(before_ready_output(
      obstacle.substr(0, obstacle.find(", where ", obstacle.find(" in the pool ")))));
}

// Empty if its use decides.
std::string what_keeps_it_up_anyway(const Status& status) {
  if (std::string reason = lasting_reason_to_stay_up(status); !reason.empty()) {
    return reason;
  }
  if (status.pinned_until) {
    return is_pinned_for_good(status) ? "pinned until it is put to sleep"
                                      : "pinned until " + date_of(*status.pinned_until);
  }
  return status.scheduled_until ? "its schedule keeps it up" : "";
}

std::string what_its_use_says(const Status& status) {
  const std::optional<Visit>& oldest = status.usage.oldest;
  if (oldest && status.time - oldest->time >= lasting_request) {
    return fmt::format("{} has been open for over {}", summary_of(*oldest),
                       describe(lasting_request));
  }
  if (const BackendStatus* busy = busy_backend(status)) {
    return busy->name + " is busy";
  }
  if (status.sleeps_at && *status.sleeps_at < status.time - 1s && !status.holdback.empty()) {
    return "it stays up for now: " + status.holdback;
  }
  std::string text = status.environment.empty() ? fmt::format("sleeps {} after its last request",
                                                              describe(status.last_retention))
                                                : "sleeps with its environment";
  if (status.keeper && status.keeper->lasts) {
    text += ", but " + status.keeper->cause;
  }
  for (const Poller& poller : find_pollers(status.usage.visitors, status.time)) {
    if (poller.period < status.last_retention) {
      const Visit& visit = poller.latest;
      text += fmt::format("; {} polls it",
                          visit.user_agent.empty() ? visit.client.text() : visit.user_agent);
    }
  }
  return text;
}

std::string what_ails_it(const Status& status) {
  const Lately& lately = status.lately;
  if (lately.crashes > 1 && status.state != State::failing) {
    return "; a backend keeps crashing: " + lately.last_crash;
  }
  return lately.traffic.count(Mishap::timed_out) > 1 ? "; requests keep timing out" : "";
}

}  // namespace

Digest Digest::of(const Status& status) {
  const std::string cause =
      status.last_failure ? fit_for_tenants(status.last_failure->failure.cause) : "";
  const std::string obstacle = fit_for_tenants(status.obstacle);
  Digest digest{.text = std::string(name_of(status.state)), .may_drift = true};
  std::string& text = digest.text;
  switch (status.state) {
    case State::asleep:
      text += fmt::format(
          "{}: {}{}{}", status.successor.empty() ? "" : " to make room for another service",
          status.parked ? "someone else has scaled it to 0" : "the next request wakes it",
          failed_wakes_of(status) > 0 ? clause("; its last wake failed: ", cause) : "",
          clause("; ", obstacle));
      digest.may_drift = false;
      break;
    case State::awake: {
      const std::string reason = what_keeps_it_up_anyway(status);
      text += ": " + (reason.empty() ? what_its_use_says(status) : reason);
      digest.may_drift = reason.empty();
      break;
    }
    case State::dozing:
      text += ": the next request resumes it";
      digest.may_drift = false;
      break;
    case State::failing:
      text += clause(": ", cause.empty() ? obstacle : cause);
      break;
    case State::waking:
    case State::stopping:
      text += clause(": ", obstacle);
      break;
  }
  const std::string ailment = what_ails_it(status);
  text += ailment;
  digest.may_drift = digest.may_drift || !ailment.empty() || !status.unheard.empty();
  return digest;
}

}  // namespace rouse::activator
