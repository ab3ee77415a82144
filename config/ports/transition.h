#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "base/time/time.h"
#include "config/ports/record.h"

namespace rouse::config::ports {

// A replica's way into the slices and out of them. Neither may take for ever, so each ends when it
// has stopped making progress. It does no I/O.
class Transition {
 public:
  static constexpr Duration joining_stall = 30s;
  static constexpr Duration leaving_stall = 10s;
  static constexpr Duration longest_leaving = 60s;
  // kube-proxy syncs at most once a second by default.
  static constexpr Duration least_node_delay = 2s;

  struct Standing {
    bool recorded = true;        // The record has what this replica last said of itself.
    size_t missing_from = 0;     // Slices that list other replicas, and should list this one too.
    size_t listed_in = 0;        // Slices.
    bool has_successor = false;  // Another replica is serving.
  };

  void join(Instant now);
  void leave(Duration linger, Instant now);
  // False if it has just given up.
  bool advance(const Standing& standing, Instant now);

  // Whether it has begun to join.
  [[nodiscard]] bool takes_part() const { return takes_part_; }
  [[nodiscard]] bool under_way() const {
    return phase_ == Phase::joining || phase_ == Phase::leaving;
  }
  [[nodiscard]] bool joined() const { return phase_ == Phase::joined; }
  [[nodiscard]] bool has_left(Instant now) const { return now >= left_at_; }
  [[nodiscard]] Replica::Stage stage() const { return stage_; }
  // When advance() has something to do by itself.
  [[nodiscard]] Instant next_deadline(Instant now) const;

 private:
  enum class Phase : uint8_t { starting, joining, joined, leaving, left };

  bool stalled(size_t remaining, Duration limit, Instant now);

  Phase phase_ = Phase::starting;
  Replica::Stage stage_ = Replica::Stage::serving;
  bool takes_part_ = false;
  bool listed_ = false;  // When it was last told, or at any time since it began to leave.
  size_t least_remaining_ = std::numeric_limits<size_t>::max();
  Instant stalls_at_ = end_of_time;
  Duration linger_{};
  Instant told_to_leave_;
  Instant left_at_ = end_of_time;
};

}  // namespace rouse::config::ports
