#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/gate/sample.h"
#include "activator/gate/usage.h"

// What has happened to a service, as plain values of a bounded size.
namespace rouse::activator {

// A stretch of time up to now, and how finely it is kept.
struct Span {
  std::string_view name;
  Duration step;
  Duration::rep steps;

  [[nodiscard]] Instant start(Instant now) const {
    return Sample::start_of(now, step) - (steps - 1) * step;
  }
};

inline constexpr auto history_spans =
    std::to_array<Span>({{"10m", Sample::shortest, 120}, {"1h", 30s, 120}, {"24h", 10min, 144}});

// The steps of a span in which there was anything, in order.
struct Series {
  std::vector<Sample> samples;

  // One that is longer than a step is spread over those that it covers.
  void add(const Sample& sample, const Span& span);
  // Every step up to now, empty or not.
  [[nodiscard]] std::vector<Sample> in_full(const Span& span, Instant now) const;
};

struct TimelineEntry {
  // The order is stored.
  enum class Kind : uint8_t { wake, start, sleep, doze, resume, crash, failure, order };
  static constexpr std::array<std::string_view, 8> kind_names{
      "wake", "start", "sleep", "doze", "resume", "crash", "failure", "order"};

  Instant time;
  Kind kind = Kind::wake;
  bool failed = false;
  std::string text;
  std::optional<Visit> request;
  std::string by;            // Who gave an order.
  std::optional<Wake> wake;  // Once that has ended.
};

struct History {
  static constexpr size_t most_entries = 50;
  static constexpr size_t longest_text = 512;

  std::array<Series, history_spans.size()> series;
  std::vector<TimelineEntry> timeline;  // Oldest first.

  void add(const Sample& sample);
  void add(TimelineEntry entry);
  // Adds what another peer has seen of the same service. What both have seen is told once.
  void merge(const History& other, Instant now);

  [[nodiscard]] size_t bytes() const;
};

// What the status takes from a history.
struct Lately {
  static constexpr Duration window = 5min;  // Of `traffic`.
  static constexpr Duration crash_window = 30min;
  static constexpr Duration::rep load_steps = 12;

  Sample traffic;
  std::vector<double> load;  // In each of the latest steps. Empty if there was none.
  unsigned crashes = 0;
  Instant first_crash;
  std::string last_crash;

  static Lately of(const History& history, Instant now);
  void merge(const Lately& other);
};

// The mean number of open requests. A step that is still running counts for as long as it has run.
double load_of(const Sample& sample, Instant now);

}  // namespace rouse::activator
