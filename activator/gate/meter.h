#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <set>

#include "base/event/clock.h"

namespace rouse::activator {

// What one worker carried for a service in a tenth of a second. All workers' steps coincide.
struct LoadStep {
  static constexpr Duration length = 100ms;

  Instant start;
  Duration area{};    // The time that requests spent in it, added up.
  unsigned peak = 0;  // The most at once.
  unsigned responses = 0;
  Duration response_time{};  // Of those together.

  static Instant start_of(Instant time) { return time - time.time_since_epoch() % length; }
};

// Weighs a service's requests by time, on one worker. Without any it has no timer.
class Meter : NonCopyable {
 public:
  Meter(Clock& clock, std::function<void(const LoadStep&)> on_step);

  // Makes the peaks those of all the meters that share `total`, at the cost of writing to it.
  void share_peaks(std::atomic<unsigned>* total);

  // A request counts from now until it ends, but not past `until`, which end() must be given too.
  void begin(Instant now, Instant until);
  void end(Instant now, Instant until);
  void note_response(Instant now, Duration time_taken);

 private:
  void advance(Instant now);
  void pass_to(Instant time);
  void close_step();
  void count_down();
  void keep_ticking();

  Clock& clock_;
  std::function<void(const LoadStep&)> on_step_;
  Timer tick_;
  std::atomic<unsigned>* total_ = nullptr;
  unsigned count_ = 0;
  std::multiset<Instant> deadlines_;
  Instant time_;  // Up to which the step is accounted for.
  LoadStep step_;
};

}  // namespace rouse::activator
