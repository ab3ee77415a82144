#include "activator/gate/usage.h"

#include <algorithm>

namespace rouse::activator {

size_t Usage::in_flight_on(const std::string& replica) const {
  const auto backend = backends.find(replica);
  return backend == backends.end() ? 0 : backend->second.in_flight;
}

Instant Usage::last_end_on(const std::string& replica) const {
  const auto backend = backends.find(replica);
  const auto listed = backend == backends.end() ? std::nullopt : backend->second.last_end;
  return std::max(listed, last_end_unlisted).value_or(Instant{});
}

std::optional<Duration> Usage::rhythm() const {
  if (arrivals.size() < most_arrivals) {
    return std::nullopt;
  }
  const Duration mean = (arrivals.back() - arrivals.front()) / (arrivals.size() - 1);
  const auto irregular = [mean](Instant earlier, Instant later) {
    return std::chrono::abs(later - earlier - mean) > mean / 10;
  };
  return mean >= 500ms && std::ranges::adjacent_find(arrivals, irregular) == arrivals.end()
             ? std::optional(mean)
             : std::nullopt;
}

void Usage::add(const Usage& other) {
  in_flight += other.in_flight;
  held += other.held;
  member_calls += other.member_calls;
  closing += other.closing;
  last_end = std::max(last_end, other.last_end);
  for (const auto& [replica, more] : other.backends) {
    BackendUsage& backend =
        backends.try_emplace(replica, BackendUsage{.address = more.address}).first->second;
    backend.in_flight += more.in_flight;
    backend.last_end = std::max(backend.last_end, more.last_end);
  }
  last_end_unlisted = std::max(last_end_unlisted, other.last_end_unlisted);
  unreachable = std::max(unreachable, other.unreachable);
  shortage = std::max(shortage, other.shortage);

  if (other.last_visit && (!last_visit || other.last_visit->time > last_visit->time)) {
    last_visit = other.last_visit;
  }
  arrivals.insert(arrivals.end(), other.arrivals.begin(), other.arrivals.end());
  std::ranges::sort(arrivals);
  if (arrivals.size() > most_arrivals) {
    arrivals.erase(arrivals.begin(), arrivals.end() - most_arrivals);
  }
  requests.add(other.requests);

  waking = waking || other.waking;
  needed = needed || other.needed;
  relied_on = relied_on || other.relied_on;
  pinned_until = std::max(pinned_until, other.pinned_until);
  dozes.insert(other.dozes.begin(), other.dozes.end());
  if (doubt.empty()) {
    doubt = other.doubt;
  }
}

}  // namespace rouse::activator
