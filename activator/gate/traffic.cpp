#include "activator/gate/traffic.h"

#include <algorithm>

namespace rouse::activator {
namespace {

constexpr size_t most_visitors_of_a_gate = 8;

}  // namespace

void Traffic::note_mishap(Mishap mishap, Instant now) {
  advance(now);
  ++sample_.mishaps.at(static_cast<size_t>(mishap));
}

void Traffic::flush(Instant now) {
  advance(now);
  pass_on();
}

// The steps in which nothing began or ended all had the same load, and go as one sample.
void Traffic::begin_sample(Instant now) {
  const Instant end = sample_.start + Sample::shortest;
  const Instant start = Sample::start_of(now, Sample::shortest);
  area_ += open_ * (end - time_);
  pass_on();
  if (open_ > 0 && start > end) {
    on_sample_({.start = end,
                .length = start - end,
                .request_seconds = open_ * std::chrono::duration<double>(start - end).count()});
  }
  sample_.start = time_ = start;
}

void Traffic::pass_on() {
  sample_.request_seconds = std::chrono::duration<double>(std::exchange(area_, 0s)).count();
  if (!sample_.empty()) {
    on_sample_(std::exchange(sample_, {.start = sample_.start}));
  }
}

void Traffic::remember(const Visit& visit) {
  --left_of_burst_;
  auto visitor =
      std::ranges::find_if(visitors_, [&visit](const Visitor& each) { return each.sent(visit); });
  if (visitor == visitors_.end()) {
    visitor = visitors_.size() < most_visitors_of_a_gate
                  ? visitors_.emplace(visitors_.end())
                  : std::ranges::min_element(visitors_, {}, &Visitor::last_seen);
    visitor->times.clear();
  } else if (visit.time - visitor->latest.time < Visitor::lull) {
    return;
  }
  visitor->latest = visit;
  if (visitor->times.size() == Visitor::most_times) {
    visitor->times.erase(visitor->times.begin());
  }
  visitor->times.push_back(visit.time);
}

}  // namespace rouse::activator
