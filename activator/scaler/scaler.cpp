#include "activator/scaler/scaler.h"

#include <algorithm>
#include <cmath>

namespace rouse::activator {

unsigned Scaler::observe(Instant now, const Load& load, unsigned ready) {
  if (abandoned_) {
    return 0;
  }
  if (load.last_seen && !shared_idle_at_) {
    note_use(*load.last_seen);
  }
  unsigned wanted = 0;
  switch (scale_.signal) {
    case config::Signal::burst:
      wanted = backends_for(load.recent);
      break;
    case config::Signal::peak:
      wanted = backends_for(load.peak);
      break;
    case config::Signal::average:
      wanted = wanted_on_average(now, load, ready);
      break;
  }
  wanted = std::max({wanted, load.at_least, std::min(load.peak, 1U)});
  record(now, wanted);
  return wanted;
}

// Knative's rule: once the short window wants twice what is ready, nothing falls for a long one.
unsigned Scaler::wanted_on_average(Instant now, const Load& load, unsigned ready) {
  const unsigned stable = backends_for(load.stable);
  const unsigned panic = backends_for(load.panic);
  // A burst that is over starts none, or a shrink would panic at what it has just left ready.
  if (panic >= 2 * std::max(ready, 1U) && (panicked_at_ || load.peak > 0)) {
    panicked_at_ = now;
  } else if (panicked_at_ && now > *panicked_at_ + scale_.window) {
    panicked_at_.reset();
    panic_size_ = 0;
  }
  if (!panicked_at_) {
    return stable;
  }
  panic_size_ = std::max({panic_size_, stable, panic});
  return panic_size_;
}

unsigned Scaler::backends_for(double load) const {
  constexpr double far_past_any_max = 1e9;
  const double backends = std::round(load / scale_.target * 100) / 100;
  return static_cast<unsigned>(std::ceil(std::min(backends, far_past_any_max)));
}

void Scaler::want(Instant now, unsigned size) {
  resume();
  note_use(now);
  record(now, size);
}

void Scaler::record(Instant now, unsigned size) {
  while (!peaks_.empty() && after(peaks_.front().time, peak_life()) <= now) {
    peaks_.pop_front();
  }
  size = std::min(size, scale_.max.value_or(0));
  if (size <= 1) {
    return;
  }
  while (!peaks_.empty() && peaks_.back().size <= size) {
    peaks_.pop_back();
  }
  peaks_.push_back({.time = now, .size = size});
}

void Scaler::note_use(Instant time) {
  if (!abandoned_) {
    last_use_ = std::max(last_use_, std::optional(time));
  }
}

void Scaler::clear() {
  peaks_.clear();
  last_use_.reset();
  panicked_at_.reset();
  panic_size_ = 0;
}

void Scaler::abandon() {
  clear();
  abandoned_ = true;
}

unsigned Scaler::size(Instant now, unsigned current) const {
  const bool in_use = now < idle_at();
  if (!scale_.max) {
    return in_use ? current : std::min(current, scale_.min);
  }
  const auto highest =
      std::ranges::find_if(peaks_, [&](const Peak& peak) { return now < expiry_of(peak); });
  const unsigned wanted = highest == peaks_.end() ? static_cast<unsigned>(in_use) : highest->size;
  return std::clamp(wanted, scale_.min, *scale_.max);
}

Instant Scaler::falls_below(unsigned current) const {
  if (current <= scale_.min) {
    return end_of_time;
  }
  Instant time = !scale_.max || current == 1 ? idle_at() : Instant{};
  for (const Peak& peak : peaks_) {
    if (peak.size >= current && current <= scale_.max) {
      time = std::max(time, expiry_of(peak));
    }
  }
  return time;
}

Instant Scaler::idle_at() const {
  return std::max(own_idle_at(), shared_idle_at_.value_or(Instant{}));
}

Instant Scaler::own_idle_at() const {
  if (kept_ && !abandoned_) {
    return end_of_time;
  }
  const Instant pinned = abandoned_ ? Instant{} : pinned_until_.value_or(Instant{});
  return std::max(last_use_ ? after(*last_use_, last_retention()) : Instant{}, pinned);
}

bool Scaler::winding_down(Instant now) const {
  return !last_use_ || now + 2s >= after(*last_use_, scale_.retention);
}

Duration Scaler::last_retention() const {
  return scale_.min > 0 ? scale_.retention
                        : std::max(scale_.retention, scale_.last_retention.value_or(0s));
}

// A mean lingers after its last request, but retention counts from that request.
Instant Scaler::expiry_of(const Peak& peak) const {
  if (shared_idle_at_) {
    return std::min(after(peak.time, peak_life()), idle_at());
  }
  return last_use_ ? after(std::min(peak.time, *last_use_), peak_life()) : Instant{};
}

// Even with no retention, what one step wants must last until the next has told its load.
Duration Scaler::peak_life() const { return std::max(scale_.retention, 4 * LoadStep::length); }

}  // namespace rouse::activator
