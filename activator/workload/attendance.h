#pragma once

#include "activator/state/workload_state.h"

namespace rouse::activator {

// Where one workload stands in the wake of its environment.
class Attendance {
 public:
  // What is the same for all members.
  struct Roll {
    bool first = false;   // The environment has let no request through yet.
    bool open = false;    // It is awake, so a member that stops or starts holds nobody up.
    bool closed = false;  // It is being put to sleep.
    std::optional<Instant> waking_since;
  };

  // Tells when to come again.
  Instant update(const WorkloadState& workload, bool parked, const Roll& roll);
  // `doomed` tells that a leader may be stopping it now.
  void watch_size(const WorkloadState& workload, bool doomed);
  // Whether someone else was seen to set the size to 0, where it still is.
  [[nodiscard]] bool taken_down() const { return taken_down_; }
  void forget_taken_down() { taken_down_ = false; }

  // Whether the leader seems to have stopped it, though its size does not show that here yet.
  [[nodiscard]] bool leaving(const WorkloadState& workload) const;

  // The wake waits for it no longer.
  [[nodiscard]] bool settled() const { return stage_ == Stage::up || excused(); }
  [[nodiscard]] bool excused() const { return stage_ == Stage::excused; }
  // The next wake waits for it, however the last one went.
  void expect() { stage_ = excused() ? Stage::expected : stage_; }

 private:
  enum class Stage : uint8_t { unknown, expected, up, excused };

  Instant excuse_if_late(const WorkloadState& workload, Instant waking_since);

  Stage stage_ = Stage::unknown;
  bool was_up_ = false;
  bool taken_down_ = false;
  Instant doomed_until_;  // A size of 0 that shows by then may be rouse's own doing.
  Instant routed_at_;     // When its Service's address leads to the pods of its latest start.
};

// Whether a Service selects its pods, so that requests wait for them.
bool is_awaited(const WorkloadState& workload);

}  // namespace rouse::activator
