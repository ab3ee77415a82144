#pragma once

#include <deque>
#include <optional>

#include "activator/scaler/load.h"
#include "config/model/scale.h"

namespace rouse::activator {

// What size a workload should have: load and time in, size out. It has no clock, and keeps at most
// one entry for each size up to `max`, however long the retention.
class Scaler {
 public:
  void configure(const config::Scale& scale) { scale_ = scale; }
  [[nodiscard]] const config::Scale& scale() const { return scale_; }

  // Takes note of what the load wants, and returns that, before `min` and `max`.
  unsigned observe(Instant now, const Load& load, unsigned ready);
  // A size that counts as wanted without any load.
  void want(Instant now, unsigned size);
  // Something was running until then, and so wanted a backend.
  void note_use(Instant time);
  // Keeps a backend until then, with no retention to follow.
  void pin(std::optional<Instant> until) { pinned_until_ = until; }

  // Keeps a backend for as long as this holds. Unlike a pin, that lets it doze.
  void keep(bool kept) { kept_ = kept; }
  [[nodiscard]] bool kept() const { return kept_; }

  // For a member of an environment: when the whole is idle. It keeps a backend until then, and its
  // load, which includes calls from other members, is no use.
  void share_idle_time(std::optional<Instant> time) { shared_idle_at_ = time; }

  // Ends the retention of all but one backend.
  void forget_peaks() { peaks_.clear(); }
  // Forgets the history.
  void clear();
  // The same after a failed wake, whose load must not count until the next want() or resume().
  void abandon();
  void resume() { abandoned_ = false; }
  [[nodiscard]] bool abandoned() const { return abandoned_; }

  // Without `max`, that is either `current` or `min`.
  [[nodiscard]] unsigned size(Instant now, unsigned current) const;
  // When size() will be below `current`, unless more is noted first.
  [[nodiscard]] Instant falls_below(unsigned current) const;
  // When it will be `min`.
  [[nodiscard]] Instant idle_at() const;
  [[nodiscard]] Instant own_idle_at() const;  // The same without its environment.
  // Whether all that is left of the history is about to run out.
  [[nodiscard]] bool winding_down(Instant now) const;
  [[nodiscard]] std::optional<Instant> last_use() const { return last_use_; }
  [[nodiscard]] std::optional<Instant> pinned_until() const { return pinned_until_; }
  // The idle time after which the size is `min`.
  [[nodiscard]] Duration last_retention() const;

 private:
  struct Peak {
    Instant time;
    unsigned size;
  };

  unsigned wanted_on_average(Instant now, const Load& load, unsigned ready);
  void record(Instant now, unsigned size);
  [[nodiscard]] unsigned backends_for(double load) const;
  [[nodiscard]] Instant expiry_of(const Peak& peak) const;
  [[nodiscard]] Duration peak_life() const;

  config::Scale scale_;
  std::deque<Peak> peaks_;  // Sizes above 1: the later, the smaller.
  std::optional<Instant> last_use_;
  std::optional<Instant> pinned_until_;
  std::optional<Instant> shared_idle_at_;
  std::optional<Instant> panicked_at_;
  unsigned panic_size_ = 0;
  bool abandoned_ = false;
  bool kept_ = false;
};

}  // namespace rouse::activator
