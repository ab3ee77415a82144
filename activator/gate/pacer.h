#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/time/time.h"

namespace rouse::activator {

// Decides how fast a backlog is released. All at once, seconds of ordinary traffic would be a burst
// that the backend was never sized for. So the oldest request goes if either holds:
//
// - It has waited as long as the first one did. That replays the traffic as it came, which a
//   backend that had been up would have had to carry anyway.
// - Fewer than a window of requests are in flight. Each that ends makes room for the next, so the
//   backlog shrinks as fast as the backend copes.
//
// The window widens if the backlog shrinks too slowly, for as long as that helps. A request that
// takes much longer than those which have ended is taken for a stream: it leaves the window and
// widens it, so that streams that never end all begin.
class Pacer {
 public:
  using Stamp = int64_t;

  // For every request that gets a backend, held or not.
  Stamp begin_request(Instant now);
  void end_request(Stamp stamp, Instant now);

  // Whether the oldest held request may go. The first call begins a release.
  bool allows(Instant arrival, size_t least_window, Instant now);
  // When to ask again, if no request ends before.
  [[nodiscard]] Instant next_chance(Instant arrival, Instant now) const;
  // There is no backlog, or no backend for it.
  void end_release() { release_.reset(); }

 private:
  struct Release {
    Duration first_wait;
    size_t window;
    // When the backlog was last measured, and how long its oldest request had waited then.
    Instant measured_at;
    Duration measured_wait;
    Duration last_gain{};
    Stamp stream_age = 4;  // In slices.
  };

  static constexpr Duration slice = 250ms;

  void advance(Instant now);
  uint32_t& count_of(Stamp stamp) {
    return recent_.at(static_cast<size_t>(stamp) % recent_.size());
  }

  std::array<uint32_t, 12> recent_{};  // In flight, by the slice of time in which they began.
  Stamp latest_ = 0;
  std::optional<Release> release_;
};

}  // namespace rouse::activator
