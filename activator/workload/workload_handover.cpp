// A Workload's part in an upgrade.
#include <algorithm>
#include <variant>

#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {

HandedWorkload Workload::hand_over() const {
  HandedWorkload handed{
      .last_use = std::max({state_.scaler.last_use(), state_.wanted_at, state_.untraced_end}),
      .pinned_until = state_.keep_awake.pinned_until(),
      .wake_ordered = state_.wake_order.has_value() || demand_.restarting(),
      .last_size = sizer_.last_size(),
      .doze = state_.doze};
  const auto* starting = std::get_if<lifecycle::Starting>(&state_.lifecycle);
  if (starting != nullptr && !lifecycle::found_unready(state_.lifecycle)) {
    handed.starting_since = starting->attempt.timed_from;
  }
  return handed;
}

void Workload::take_over(const HandedWorkload& handed) {
  sizer_.remember(handed.last_size);
  state_.keep_awake.pin(handed.pinned_until);
  const bool runs = state_.traits().owned && state_.size() > 0;
  const bool starts = runs && handed.starting_since;
  if (handed.wake_ordered || starts) {
    state_.wake_order = WakeCause{.service = state_.policy.first->name,
                                  .reason = "what woke it before the upgrade"};
  }
  if (runs) {
    sizer_.note_resize(state_.size());  // A size that is found would restart the clock.
    state_.scaler.configure(state_.policy.scale);
    state_.scaler.want(handed.last_use.value_or(state_.now()), state_.size());
    state_.wanted_at = handed.last_use;
  }
  if (starts) {
    waker_.resume(*handed.starting_since);
  }
  if (runs && handed.doze) {
    dozer_.take_over(*handed.doze);
  }
  schedule();
}

}  // namespace rouse::activator
