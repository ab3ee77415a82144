#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/time/backoff.h"
#include "base/time/time.h"

namespace rouse::activator {

// What requests have shown of one backend. There are three troubles, each with its own cure:
//
//   unreachable  It takes no connection. One request at a time tries it, and the others wait.
//   failing      It takes requests and gives no answer. It is set aside while there are others.
//   overloaded   It drops connections while it has many. It gets no more than it has kept.
class Health {
 public:
  // Each tells whether that is news.
  bool mark_reachable();
  bool mark_answering();

  void mark_unreachable(Instant now);
  void mark_failing(Instant now);
  void mark_overloaded(size_t in_flight, Instant now);
  // It has closed a new connection without an answer.
  void mark_suspect(Instant now);

  // A request has been given to it, and has left it.
  void begin_request(Instant now);
  void end_request();

  [[nodiscard]] bool reachable() const { return !next_trial_; }
  [[nodiscard]] bool failing() const { return set_aside_at_.has_value(); }
  [[nodiscard]] uint64_t answers() const { return answers_; }
  [[nodiscard]] bool sound() const { return reachable() && !failing(); }
  // Whether it may close a new connection at once, which a request should wait to see.
  [[nodiscard]] bool suspect(Instant now) const { return failing() || now < suspect_until_; }

  // From when it may be given a request beside those `in_flight`, if it is not set aside.
  [[nodiscard]] Instant usable_from(size_t in_flight) const;
  // Until when it is set aside. A request that cannot be repeated is kept from it for longer.
  [[nodiscard]] Instant set_aside_until(bool repeatable) const;

 private:
  struct Overload {
    Instant since;
    size_t capacity;
  };

  std::optional<Instant> next_trial_;  // Set while it is unreachable.
  Backoff trials_{5ms, 250ms};
  std::optional<Instant> set_aside_at_;  // Set while it is failing.
  // They outlast an answer, since a backend may fail after the head.
  Duration set_aside_for_{};
  Instant last_failure_;
  std::optional<Overload> overload_;
  Instant suspect_until_;
  uint64_t answers_ = 0;
};

}  // namespace rouse::activator
