#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <utility>

#include "base/event/loop.h"

namespace rouse {

// A thread for tests, whose time moves and whose mail is read only when the test says so.
class FakeClock final : public Executor {
 public:
  [[nodiscard]] Instant now() const override { return now_; }
  void post(std::function<void()> task) override { mailbox_.push_back(std::move(task)); }

  // Runs what is due now, and tells whether there was anything.
  bool run_pending() {
    const bool any = !mailbox_.empty() || next_timer() <= now_;
    while (!mailbox_.empty() || next_timer() <= now_) {
      for (const auto& task : std::exchange(mailbox_, {})) {
        task();
      }
      run_due_timers();
    }
    return any;
  }

  // Each timer sees the time that it asked for.
  void advance(Duration span) {
    const Instant end = now_ + span;
    run_pending();
    while (now_ < end) {
      now_ = std::min(next_timer(), end);
      run_pending();
    }
  }

  // Time passes while the thread does not get to run.
  void skip(Duration span) { now_ += span; }

  [[nodiscard]] bool has_timers() const { return next_timer() != end_of_time; }

 private:
  Instant now_{24h};
  std::deque<std::function<void()>> mailbox_;
};

// Runs a real loop until `done` holds. False if it still does not after `limit`.
[[nodiscard]] inline bool run_until(Loop& loop, const std::function<bool()>& done,
                                    Duration limit = 20s) {
  const Instant deadline = loop.now() + limit;
  Timer pause(loop, [&loop] { loop.stop(); });
  while (!done() && loop.now() < deadline) {
    pause.start(1ms);
    loop.run();
  }
  return done();
}

}  // namespace rouse
