#pragma once

#include <optional>
#include <set>
#include <string>

#include "activator/drain/drain.h"
#include "activator/pool/pool_member.h"
#include "base/time/backoff.h"

namespace rouse::activator {

// Feeds a workload's scaler with its load and with the sizes that others set, and says when to
// grow.
class Sizer : NonCopyable {
 public:
  // What has become of the size since the last look.
  enum class Change : uint8_t { none, other, put_to_sleep, scaled_to_zero_by_others };

  struct Growth {
    std::optional<unsigned> to;
    Instant again_at = end_of_time;
  };

  Sizer(WorkloadState& workload, const Drain& drain) : workload_(workload), drain_(drain) {}

  // The present size then counts as one that rouse has found.
  void take_over() { known_size_ = 0; }
  // So that it is not taken for someone else's doing.
  void note_resize(unsigned to);
  void remember(std::optional<unsigned> last_size) { last_size_ = last_size; }
  Change sync();
  // Tells when to come again.
  Instant weigh_load();
  // The size to grow to now, if any, which it has claimed from the pool.
  Growth plan_growth(PoolMember& pool);

  [[nodiscard]] unsigned wake_size() const;
  [[nodiscard]] std::optional<unsigned> last_size() const;  // While it was last in use.
  [[nodiscard]] const Load& load() const { return load_; }
  [[nodiscard]] unsigned wanted() const { return wanted_; }  // By the load, before `max`.
  [[nodiscard]] bool growth_undone() const { return grown_to_ > workload_.size(); }
  [[nodiscard]] const RemovalTally& removed() const { return removed_; }

 private:
  void count_removals();

  WorkloadState& workload_;
  const Drain& drain_;
  unsigned known_size_ = 0;
  uint64_t known_exits_ = 0;
  std::set<std::string> known_replicas_;
  std::optional<unsigned> asked_size_;
  std::optional<unsigned> last_size_;
  RemovalTally removed_{};

  Load load_;
  unsigned wanted_ = 0;
  unsigned grown_to_ = 0;
  Instant next_growth_;
  Backoff regrowth_{500ms, 30s};
};

}  // namespace rouse::activator
