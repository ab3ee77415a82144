#include "activator/status/history.h"

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

namespace rouse::activator {
namespace {

// Peers learn of the same change through watches of their own.
constexpr Duration peers_lag = 5s;

bool is_start(const TimelineEntry& entry) {
  return entry.kind == TimelineEntry::Kind::wake || entry.kind == TimelineEntry::Kind::start;
}

// Whether two peers' entries tell of one thing. `between` are those of either peer between them.
bool tell_the_same(const TimelineEntry& earlier, std::span<const TimelineEntry> between,
                   const TimelineEntry& later) {
  using Kind = TimelineEntry::Kind;
  const auto has = [between](Kind kind) {
    return std::ranges::count(between, kind, &TimelineEntry::kind) > 0;
  };
  if (is_start(earlier) && is_start(later)) {
    const Duration length = earlier.wake ? earlier.wake->duration : 0s;
    const bool may_go_on = !earlier.wake && later.kind == Kind::start;
    return !has(Kind::sleep) && !has(Kind::failure) && !has(Kind::crash) &&
           (may_go_on || later.time - earlier.time - peers_lag <= length);
  }
  if (earlier.kind == Kind::sleep && later.kind == Kind::sleep) {
    return std::ranges::none_of(between, is_start);
  }
  return earlier.kind == later.kind && later.kind != Kind::order && earlier.text == later.text &&
         later.time <= earlier.time + peers_lag;
}

// Only the peer that began a wake, or that led a sleep, knows why.
void complete_from(TimelineEntry& entry, const TimelineEntry& twin) {
  if (entry.text.empty() || (entry.kind == TimelineEntry::Kind::start && entry.kind != twin.kind)) {
    const Instant time = entry.time;
    entry = twin;
    entry.time = time;
  }
}

std::vector<TimelineEntry> merge_timelines(const std::vector<TimelineEntry>& own,
                                           const std::vector<TimelineEntry>& other) {
  enum class Source : uint8_t { here, there, both };
  std::vector<TimelineEntry> merged;
  std::vector<Source> sources;
  const auto take = [&merged, &sources](const TimelineEntry& entry, Source source) {
    // One peer clears away its failed wake, and the other sees only that the backends have gone.
    if (entry.kind == TimelineEntry::Kind::sleep && entry.text.empty() && !merged.empty() &&
        merged.back().kind == TimelineEntry::Kind::failure && sources.back() != source) {
      return;
    }
    for (size_t place = merged.size(); place-- > 0;) {
      if (sources[place] != source && sources[place] != Source::both &&
          tell_the_same(merged[place], std::span(merged).subspan(place + 1), entry)) {
        complete_from(merged[place], entry);
        sources[place] = Source::both;
        return;
      }
    }
    merged.push_back(entry);
    sources.push_back(source);
  };
  auto theirs = other.begin();
  for (const TimelineEntry& entry : own) {
    for (; theirs != other.end() && theirs->time < entry.time; ++theirs) {
      take(*theirs, Source::there);
    }
    take(entry, Source::here);
  }
  for (; theirs != other.end(); ++theirs) {
    take(*theirs, Source::there);
  }
  return merged;
}

}  // namespace

void Series::add(const Sample& sample, const Span& span) {
  const Instant end = sample.start + sample.length;
  for (Instant start = std::max(Sample::start_of(sample.start, span.step), span.start(end - 1ns));
       start < end; start += span.step) {
    auto step = std::ranges::lower_bound(samples, start, {}, &Sample::start);
    if (step == samples.end() || step->start != start) {
      step = samples.insert(step, {.start = start, .length = span.step});
    }
    const std::chrono::duration<double> overlap =
        std::min(end, start + span.step) - std::max(sample.start, start);
    Sample part = start <= sample.start ? sample : Sample{.backends = sample.backends};
    part.request_seconds = sample.request_seconds * (overlap / sample.length);
    step->add(part);
  }
  if (!samples.empty()) {
    const Instant first = span.start(samples.back().start);
    samples.erase(samples.begin(), std::ranges::lower_bound(samples, first, {}, &Sample::start));
  }
}

std::vector<Sample> Series::in_full(const Span& span, Instant now) const {
  std::vector<Sample> steps;
  auto kept = std::ranges::lower_bound(samples, span.start(now), {}, &Sample::start);
  for (Instant start = span.start(now); start <= now; start += span.step) {
    steps.push_back({.start = start, .length = span.step});
    if (kept != samples.end() && kept->start == start) {
      steps.back() = *kept++;
    }
  }
  return steps;
}

void History::add(const Sample& sample) {
  for (size_t place = 0; place < series.size(); ++place) {
    series.at(place).add(sample, history_spans.at(place));
  }
}

void History::add(TimelineEntry entry) {
  entry.text = entry.text.substr(0, longest_text);
  if (timeline.size() >= most_entries) {
    timeline.erase(timeline.begin());
  }
  timeline.push_back(std::move(entry));
}

void History::merge(const History& other, Instant now) {
  for (size_t place = 0; place < series.size(); ++place) {
    const Span& span = history_spans.at(place);
    // The other's steps begin at other times, and its last is still running.
    for (Sample sample : other.series.at(place).samples) {
      if (sample.start <= now) {
        sample.length = std::clamp<Duration>(now - sample.start, 1ns, span.step);
        series.at(place).add(sample, span);
      }
    }
  }
  std::vector<TimelineEntry> theirs = other.timeline;
  for (TimelineEntry& entry : theirs) {
    entry.time = std::min(entry.time, now);
  }
  timeline = merge_timelines(timeline, theirs);
  if (timeline.size() > most_entries) {
    timeline.erase(timeline.begin(), timeline.end() - most_entries);
  }
}

size_t History::bytes() const {
  size_t total = sizeof(*this) + timeline.capacity() * sizeof(TimelineEntry);
  for (const Series& each : series) {
    total += each.samples.capacity() * sizeof(Sample);
  }
  for (const TimelineEntry& entry : timeline) {
    total += entry.text.size() + entry.by.size();
    total += entry.request ? entry.request->path.size() + entry.request->user_agent.size() : 0;
  }
  return total;
}

Lately Lately::of(const History& history, Instant now) {
  constexpr Span latest{.name = "", .step = Sample::shortest, .steps = load_steps};
  Lately lately;
  const Series& finest = history.series.front();
  for (const Sample& sample : finest.samples) {
    if (sample.start >= now - window) {
      lately.traffic.add(sample);
    }
  }
  for (const Sample& step : finest.in_full(latest, now)) {
    lately.load.push_back(load_of(step, now));
  }
  if (std::ranges::max(lately.load) == 0) {
    lately.load.clear();
  }
  for (const TimelineEntry& entry : history.timeline) {
    if (entry.kind == TimelineEntry::Kind::crash && entry.time >= now - crash_window) {
      lately.first_crash = lately.crashes++ == 0 ? entry.time : lately.first_crash;
      lately.last_crash = entry.text;
    }
  }
  return lately;
}

// Every peer sees every crash that happens while it runs.
void Lately::merge(const Lately& other) {
  traffic.add(other.traffic);
  load.resize(std::max(load.size(), other.load.size()));
  std::ranges::transform(other.load, load, load.begin(), std::plus());
  if (other.crashes > crashes) {
    crashes = other.crashes;
    first_crash = other.first_crash;
    last_crash = other.last_crash;
  }
}

double load_of(const Sample& sample, Instant now) {
  const Duration run = std::clamp<Duration>(now - sample.start, 1ms, sample.length);
  return sample.request_seconds / std::chrono::duration<double>(run).count();
}

}  // namespace rouse::activator
