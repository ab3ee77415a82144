#include "activator/status/clauses.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>
#include <vector>

#include "activator/status/pollers.h"

namespace rouse::activator {
namespace {

// No other duration is over 10 years.
constexpr Duration beyond_any_pin = std::chrono::years(20);
constexpr size_t most_pollers_named = 3;
// Once may be chance.
constexpr unsigned fewest_mishaps_told = 2;

// describe() rounds down, and 59.9 s is a minute.
std::string describe_period(const Poller& poller) {
  return describe(poller.period + poller.period / 200);
}

}  // namespace

std::string clause(std::string_view separator, std::string_view text) {
  return text.empty() ? "" : fmt::format("{}{}", separator, text);
}

std::string count_of_requests(size_t count) {
  return fmt::format("{} request{}", count, count == 1 ? "" : "s");
}

const BackendStatus* busy_backend(const Status& status) {
  const auto busy =
      std::ranges::find_if(status.backends, [](const auto& b) { return !b.busy.empty(); });
  return busy == status.backends.end() ? nullptr : &*busy;
}

std::string oldest_request_clause(const Usage& usage, Instant now) {
  return usage.oldest ? fmt::format("{}, open for {}", summary_of(*usage.oldest),
                                    describe(std::max<Duration>(now - usage.oldest->time, 0s)))
                      : "";
}

std::string lasting_reason_to_stay_up(const Status& status) {
  const config::Scale& scale = status.scale;
  if (scale.min > 0) {
    return fmt::format("scale.min keeps {} up", scale.min);
  }
  if (!status.shrink_ban.empty()) {
    return "it stays up, since " + status.shrink_ban;
  }
  if (!status.faulty_annotation.empty()) {
    return fmt::format("it stays up until the faulty annotation rouse/{} is fixed",
                       status.faulty_annotation);
  }
  if (status.last_retention == never) {
    return scale.retention == never ? "scale.retention is never" : "scale.last_retention is never";
  }
  return status.scheduled_until ? "" : clause("it is kept up by ", status.kept_up_by);
}

bool is_pinned_for_good(const Status& status) {
  return status.pinned_until && *status.pinned_until - status.time > beyond_any_pin;
}

std::string pollers_clause(const Status& status, Instant due) {
  std::vector<Poller> pollers = find_pollers(status.usage.visitors, status.time);
  if (std::ranges::none_of(pollers, [due](const Poller& each) { return each.next_call() < due; })) {
    return "";
  }
  // The sentence has named the latest request already.
  const std::optional<Visit>& named = status.usage.last_visit;
  const Visit& first = pollers.front().latest;
  if (pollers.size() == 1 && named && named->client == first.client &&
      named->user_agent == first.user_agent) {
    return fmt::format(", but a request comes every {}: add a quiet rule?",
                       describe_period(pollers.front()));
  }
  std::vector<std::string> calls;
  for (const Poller& poller : pollers | std::views::take(most_pollers_named)) {
    calls.push_back(
        fmt::format("{} comes every {}", summary_of(poller.latest), describe_period(poller)));
  }
  return fmt::format(", but {}: add {}?", fmt::join(calls, ", and "),
                     calls.size() == 1 ? "a quiet rule" : "quiet rules");
}

std::string crashes_clause(const Status& status) {
  const Lately& lately = status.lately;
  if (lately.crashes < fewest_mishaps_told) {
    return "";
  }
  const bool told = status.state == State::failing && status.last_failure &&
                    status.last_failure->failure.cause == lately.last_crash;
  return fmt::format("; a backend has crashed {} times in the last {}{}", lately.crashes,
                     describe(status.time - lately.first_crash),
                     told ? "" : clause(": ", lately.last_crash));
}

std::string mishaps_clause(const Status& status) {
  using enum Mishap;
  constexpr auto wordings = std::to_array<std::pair<Mishap, std::string_view>>({
      {timed_out, "timed out at a backend"},
      {broken, "got no valid answer from a backend"},
      {forbidden, "were refused as forbidden"},
      {unauthorized, "were refused as unauthorized"},
      {rate_limited, "were refused as rate_limited"},
      {too_large, "were refused as too_large"},
  });
  std::vector<std::string> parts;
  for (const auto& [mishap, wording] : wordings) {
    if (const uint32_t count = status.lately.traffic.count(mishap); count >= fewest_mishaps_told) {
      parts.push_back(fmt::format("{} {}", count_of_requests(count), wording));
    }
  }
  return parts.empty() ? ""
                       : fmt::format("; in the last {}, {}", describe(Lately::window),
                                     fmt::join(parts, ", and "));
}

std::string unheard_clause(const Status& status) {
  if (status.unheard.empty()) {
    return "";
  }
  return fmt::format("; this leaves out replica{} {}, which could not be heard",
                     status.unheard.size() == 1 ? "" : "s", fmt::join(status.unheard, ", "));
}

size_t failed_wakes_of(const Status& status) {
  const auto wakes = std::views::reverse(status.wakes.recent);
  return static_cast<size_t>(std::ranges::find(wakes, Wake::Result::ready, &Wake::result) -
                             wakes.begin());
}

}  // namespace rouse::activator
