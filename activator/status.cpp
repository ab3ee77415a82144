#include "activator/status.h"

#include <fmt/core.h>

#include <array>

namespace rouse::activator {
namespace {

std::string requests(size_t count) {
  return fmt::format("{} request{}", count, count == 1 ? "" : "s");
}

std::string clause(std::string_view separator, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}", separator, text);
}

std::string held_clause(const Status& status) {
  const Usage& usage = status.usage;
  return (usage.held == 0 ? "" : fmt::format("; {} held", requests(usage.held))) +
         (usage.unreachable ? "; the last connection to " + usage.unreachable->text() + " failed"
                            : "");
}

std::string what_keeps_it_awake(const Status& status) {
  if (status.usage.active()) {
    return requests(status.usage.in_flight) + " in flight" + held_clause(status);
  }
  if (const auto& visit = status.usage.last_visit) {
    return fmt::format("{} {} ago", summary_of(*visit), describe(status.time - visit->time));
  }
  return fmt::format("no request in the {} that it has been up",
                     describe(status.time - status.since));
}

std::string when_it_sleeps(const Status& status) {
  const config::Scale& scale = status.settings->scale;
  if (scale.min > 0) {
    return fmt::format("scale.min keeps {} up", scale.min);
  }
  if (scale.retention == never) {
    return "scale.retention is never";
  }
  if (status.stale || (status.sleeps_at && *status.sleeps_at < status.time - 1s)) {
    return "it stays up for now" + clause(": ", status.obstacle);
  }
  if (status.sleeps_at) {
    return "sleeps in " + describe(*status.sleeps_at - status.time);
  }
  return fmt::format("sleeps {} after the last request ends", describe(scale.retention));
}

std::string explain_failing(const Status& status) {
  if (!status.last_failure) {
    return "failing: it has no backend" + clause(": ", status.obstacle);
  }
  const std::string next = status.retry_at > status.time
                               ? "can try again in " + describe(status.retry_at - status.time)
                               : "the next request tries again";
  return fmt::format("failing: {} ({} ago); {}", status.last_failure->failure.cause,
                     describe(status.time - status.last_failure->time), next);
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array names{"asleep", "waking", "awake", "stopping", "failing"};
  return names.at(static_cast<size_t>(state));
}

std::string summary_of(const Visit& visit) {
  if (visit.method.empty()) {
    return "a connection from " + visit.client.text();
  }
  return fmt::format("{} {} from {}{}", visit.method, visit.path, visit.client.text(),
                     visit.user_agent.empty() ? "" : " (" + visit.user_agent + ")");
}

std::string explain(const Status& status) {
  const std::string span = describe(status.time - status.since);
  switch (status.state) {
    case State::asleep:
      return fmt::format("asleep for {}: the next request wakes it{}", span,
                         clause("; ", status.obstacle));
    case State::waking:
      return fmt::format("waking for {}{}{}", span, clause(": ", status.obstacle),
                         held_clause(status));
    case State::awake:
      return status.settings->scaled()
                 ? fmt::format("awake: {}; {}", what_keeps_it_awake(status), when_it_sleeps(status))
                 : "awake: static endpoints never sleep" + held_clause(status);
    case State::stopping:
      return fmt::format("stopping for {}: its backends have been told to exit{}", span,
                         held_clause(status));
    case State::failing:
      break;
  }
  return explain_failing(status);
}

}  // namespace rouse::activator
