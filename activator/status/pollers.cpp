#include "activator/status/pollers.h"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <utility>

namespace rouse::activator {
namespace {

constexpr size_t fewest_beats = 4;
constexpr Duration shortest_period = 500ms;
// With more, requests at random could be taken apart into pollers too.
constexpr size_t most_rhythms = 3;
// Requests that are no further apart may be one poll.
constexpr Duration longest_pause_in_a_poll = 5s;

using Beats = std::vector<Instant>;  // The latest first.

Duration period_of(const Beats& beats) {
  return (beats.front() - beats.back()) / static_cast<Duration::rep>(beats.size() - 1);
}

// A request just after another is not seen, so even a short period must allow for a lull.
Duration leeway_for(Duration period) {
  return std::max(period / 25, std::min<Duration>(period / 6, Visitor::lull + 50ms));
}

// The times at which polls began, in order.
std::vector<Instant> polls_among(const std::vector<Instant>& times, Duration pause) {
  std::vector<Instant> polls;
  for (size_t place = 0; place < times.size(); ++place) {
    if (place == 0 || times[place] - times[place - 1] >= pause) {
      polls.push_back(times[place]);
    }
  }
  return polls;
}

// Goes on backwards from two beats, for as long as there is a poll where the next is due.
Beats follow_back(Beats beats, const std::vector<Instant>& polls) {
  while (true) {
    const Duration period = period_of(beats);
    const Instant due = beats.back() - period;
    const auto poll = std::ranges::lower_bound(polls, due - leeway_for(period));
    if (poll == polls.end() || *poll > due + leeway_for(period)) {
      return beats;
    }
    beats.push_back(*poll);
  }
}

bool is_still_due(Instant last, Duration period, Instant now) {
  return period >= shortest_period && now < last + period + period / 2;
}

// The longest rhythm that ends with that poll, and whose next beat is not overdue.
Beats rhythm_up_to(size_t last, const std::vector<Instant>& polls, Instant now) {
  Beats longest;
  for (size_t before = last; before-- > 0;) {
    const Duration period = polls[last] - polls[before];
    if (is_still_due(polls[last], period, now)) {
      if (Beats beats = follow_back({polls[last], polls[before]}, polls);
          beats.size() > longest.size()) {
        longest = std::move(beats);
      }
    }
  }
  return longest;
}

// Empty unless a few rhythms account for all of the latest polls.
std::vector<Beats> rhythms_of(const std::vector<Instant>& polls, Instant now) {
  std::vector<Beats> rhythms;
  std::set<Instant> explained;
  Instant horizon = end_of_time;
  for (size_t last = polls.size(); last-- > 0 && (rhythms.empty() || polls[last] > horizon);) {
    if (explained.contains(polls[last])) {
      continue;
    }
    Beats beats = rhythm_up_to(last, polls, now);
    if (beats.size() < fewest_beats || rhythms.size() == most_rhythms) {
      return {};
    }
    horizon = std::min(horizon, beats[fewest_beats - 1]);
    explained.insert(beats.begin(), beats.end());
    rhythms.push_back(std::move(beats));
  }
  return rhythms;
}

// With no other request between them, polls may keep their time less well.
std::vector<Beats> loose_rhythm_of(const std::vector<Instant>& polls, Instant now) {
  if (polls.size() < fewest_beats) {
    return {};
  }
  const Beats beats(polls.rbegin(), polls.rbegin() + fewest_beats);
  const Duration period = period_of(beats);
  const auto irregular = [period](Instant later, Instant earlier) {
    return std::chrono::abs(later - earlier - period) > period / 10;
  };
  if (!is_still_due(beats.front(), period, now) ||
      std::ranges::adjacent_find(beats, irregular) != beats.end()) {
    return {};
  }
  return {beats};
}

std::vector<Poller> pollers_behind(const Visitor& visitor, Instant now) {
  std::vector<Beats> rhythms;
  for (const auto search : {rhythms_of, loose_rhythm_of}) {
    for (const Duration pause : {longest_pause_in_a_poll, Visitor::lull}) {
      if (rhythms.empty()) {
        rhythms = search(polls_among(visitor.times, pause), now);
      }
    }
  }
  std::vector<Poller> pollers;
  for (const Beats& beats : rhythms) {
    pollers.push_back({.latest = visitor.latest, .period = period_of(beats)});
    pollers.back().latest.time = beats.front();
  }
  return pollers;
}

bool is_same_poller(const Poller& a, const Poller& b) {
  return a.latest.client == b.latest.client && a.latest.user_agent == b.latest.user_agent &&
         std::chrono::abs(a.period - b.period) <= leeway_for(a.period);
}

}  // namespace

std::vector<Poller> find_pollers(const std::vector<Visitor>& visitors, Instant now) {
  std::vector<Poller> pollers;
  const auto take = [&pollers, now](const Visitor& visitor) {
    const std::vector<Poller> found = pollers_behind(visitor, now);
    for (const Poller& poller : found) {
      if (std::ranges::none_of(pollers, std::bind_front(is_same_poller, std::cref(poller)))) {
        pollers.push_back(poller);
      }
    }
    return !found.empty();
  };
  // Some monitors call from a different address each time, or ask for a different path.
  std::map<std::string_view, Visitor> rest_by_agent;
  for (const Visitor& visitor : visitors) {
    if (!take(visitor)) {
      rest_by_agent[visitor.latest.user_agent].add(visitor);
    }
  }
  for (const auto& [agent, visitor] : rest_by_agent) {
    const auto has_that_agent = [&rest = visitor](const Poller& poller) {
      return poller.latest.user_agent == rest.latest.user_agent;
    };
    if (std::ranges::none_of(pollers, has_that_agent)) {
      take(visitor);
    }
  }
  std::ranges::sort(pollers, {}, &Poller::period);
  return pollers;
}

}  // namespace rouse::activator
