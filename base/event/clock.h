#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/memory/block_pool.h"
#include "base/non_copyable.h"
#include "base/time/time.h"

namespace rouse {

class Timer;

// The time and the timers of one thread. A Loop runs the real clock; tests run a FakeClock.
class Clock : NonCopyable {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Instant now() const { return std::chrono::steady_clock::now(); }

 protected:
  void run_due_timers() { run_timers_due_by(now()); }
  void run_timers_due_by(Instant time);
  void postpone_timers_due_by(Instant time, Instant until);
  // Without those that were started soon.
  [[nodiscard]] Instant next_deadline() const;
  [[nodiscard]] Instant next_timer() const;

 private:
  friend class Timer;
  using Queue =
      std::multimap<Instant, Timer*, std::less<>, PoolAllocator<std::pair<const Instant, Timer*>>>;
  Queue queue_;
  // Each request starts several timers soon, which a list takes for less than the tree would.
  Timer* first_soon_ = nullptr;
  Timer* last_soon_ = nullptr;
};

// Calls back once for each start, and never after it is stopped or destroyed. Starting it again
// replaces the deadline; moving a deadline later costs one store, so it can be done on every read.
class Timer : NonCopyable {
 public:
  Timer(Clock& clock, std::function<void()> callback)
      : clock_(clock), callback_(std::move(callback)) {}
  ~Timer() { stop(); }

  void start_at(Instant deadline);
  void start(Duration wait) { start_at(after(clock_.now(), wait)); }
  // After the current callback has returned, and before the loop next waits.
  void start_soon();
  void stop();

  [[nodiscard]] Clock& clock() const { return clock_; }
  [[nodiscard]] bool running() const { return soon_ || place_.has_value(); }

 private:
  friend class Clock;

  void leave_soon();

  Clock& clock_;
  std::function<void()> callback_;
  Instant deadline_;
  std::optional<Clock::Queue::iterator> place_;  // At or before the deadline.
  bool soon_ = false;                            // It is in the list instead, between these.
  Timer* earlier_ = nullptr;
  Timer* later_ = nullptr;
};

}  // namespace rouse
