#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/block_pool.h"
#include "base/pinned.h"
#include "base/time.h"

namespace rouse {

class Timer;

// The time and the timers of one thread. A Loop runs the real clock; tests run a FakeClock.
class Clock : Pinned {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant now() const { return std::chrono::steady_clock::now(); }

 protected:
  void run_due_timers();
  [[nodiscard]] Instant next_timer() const;

 private:
  friend class Timer;
  using Queue =
      std::multimap<Instant, Timer*, std::less<>, PoolAllocator<std::pair<const Instant, Timer*>>>;
  Queue queue_;
};

// Calls back once for each start, and never after it is stopped or destroyed. Starting it again
// replaces the deadline; moving a deadline later costs one store, so it can be done on every read.
class Timer : Pinned {
 public:
  Timer(Clock& clock, std::function<void()> callback)
      : clock_(clock), callback_(std::move(callback)) {}
  ~Timer() { stop(); }

  void start_at(Instant deadline);
  void start(Duration wait) { start_at(after(clock_.now(), wait)); }
  // After the current callback has returned, and before the loop next waits.
  void start_soon() { start_at(Instant{}); }
  void stop();

  [[nodiscard]] bool running() const { return place_.has_value(); }

 private:
  friend class Clock;
  Clock& clock_;
  std::function<void()> callback_;
  Instant deadline_;
  std::optional<Clock::Queue::iterator> place_;  // At or before the deadline.
};

}  // namespace rouse
