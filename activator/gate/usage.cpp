#include "activator/gate/usage.h"

#include <algorithm>

namespace rouse::activator {
namespace {

void add_visitors(std::vector<Visitor>& visitors, const std::vector<Visitor>& others) {
  for (const Visitor& other : others) {
    const auto same = std::ranges::find_if(
        visitors, [&other](const Visitor& each) { return each.sent(other.latest); });
    if (same != visitors.end()) {
      same->add(other);
      continue;
    }
    visitors.push_back(other);
    if (visitors.size() > Usage::most_visitors) {
      visitors.erase(std::ranges::min_element(visitors, {}, &Visitor::last_seen));
    }
  }
}

}  // namespace

void Visitor::add(const Visitor& other) {
  if (times.empty() || other.latest.time > latest.time) {
    latest = other.latest;
  }
  times.insert(times.end(), other.times.begin(), other.times.end());
  std::ranges::sort(times);
  if (times.size() > 2 * most_times) {
    times.erase(times.begin(), times.end() - 2 * most_times);
  }
}

size_t Usage::in_flight_on(const std::string& replica) const {
  const auto backend = backends.find(replica);
  return backend == backends.end() ? 0 : backend->second.in_flight;
}

Instant Usage::last_end_on(const std::string& replica) const {
  const auto backend = backends.find(replica);
  const auto listed = backend == backends.end() ? std::nullopt : backend->second.last_end;
  return std::max(listed, last_end_unlisted).value_or(Instant{});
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
  if (other.oldest && (!oldest || other.oldest->time < oldest->time)) {
    oldest = other.oldest;
  }
  add_visitors(visitors, other.visitors);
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
