#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/drain/drain.h"
#include "activator/pool/holdings.h"
#include "activator/pool/pool.h"

namespace rouse::activator {

// A workload's place in its pool. Without a pool, it grants whatever is asked.
class PoolMember : NonCopyable {
 public:
  static constexpr Duration poll_interval = 200ms;

  // `on_news` must only schedule work.
  PoolMember(const WorkloadState& workload, Cordons& cordons, WorkWatch& work, Drain& drain,
             AllPoolMembers& everyone, std::function<void()> on_news);
  ~PoolMember();

  // For its workload.
  void join(std::shared_ptr<Pool> pool);
  [[nodiscard]] bool pooled() const { return pool_ != nullptr; }
  void sync();
  // Each gives the size that may be asked of the driver now. A wake that gets 0 waits its turn.
  unsigned claim_for_wake(unsigned size, Instant seniority);
  unsigned claim_for_growth(unsigned size);
  // Whether it may resume now. If not, it waits its turn.
  bool claim_for_resume(Instant seniority);
  // Whether the pool has been overdrawn since that was granted, as by a write that was in doubt.
  [[nodiscard]] bool lacks_room_to_resume() const;
  // For the new backends of the size that was last granted.
  [[nodiscard]] const std::vector<Devices>& claimed_devices() const { return claim_.devices; }
  void drop_claim();
  // Whether, since the last call, a wake has lacked the room of backends that only its retention
  // keeps.
  bool take_squeeze() { return std::exchange(squeezed_, false); }
  [[nodiscard]] bool waiting() const { return waiting_since_.has_value(); }
  // How many backends the pool could hold if it were empty.
  [[nodiscard]] std::optional<unsigned> most_backends() const;
  // Why it has less than it wants, as a clause.
  [[nodiscard]] const std::string& obstacle() const { return obstacle_; }
  // The service that it is making room for, or last went to sleep for.
  [[nodiscard]] const std::string& successor() const { return successor_; }

  // For its pool.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] const Pool* pool() const { return pool_.get(); }
  [[nodiscard]] bool has_devices() const;
  [[nodiscard]] bool known() const;
  [[nodiscard]] Occupant holdings() const;  // Without what decides on its eviction.
  [[nodiscard]] Occupant occupant() const;
  // Why it is left alone, as in "is pinned". Empty if it is not.
  [[nodiscard]] std::string protection() const;
  // How it is giving up room, as in "is stopping".
  [[nodiscard]] std::string departure() const;
  // The share of its backends that it can do with, as a need that has grown. Otherwise 1.
  [[nodiscard]] double least_share() const;
  void squeeze();
  void grant(const PoolGrant& granted);
  void hold_back(std::string obstacle) { obstacle_ = std::move(obstacle); }
  void offer(const Resources& spare);
  void poll_usage();
  // Whether what is known of it is recent enough to evict it by. If not, that is seen to.
  bool vet();
  void evict(const std::string& successor, bool dozes);
  void call_off_eviction() { drain_.call_off_eviction(); }

 private:
  void expire_claim();
  void sync_size();
  void tell_pool();
  void end_eviction(bool worked, Instant deadline);
  [[nodiscard]] unsigned size() const { return workload_.size(); }
  [[nodiscard]] bool ordered_to_stop() const {
    return drain_.ordered() && !drain_.ordered_to_doze();
  }
  [[nodiscard]] bool wants_to_resume() const;
  [[nodiscard]] bool paused_by_steps() const;
  [[nodiscard]] bool remainder_in_doubt() const;
  // It has been given room, and is not serving yet.
  [[nodiscard]] bool arriving() const;
  [[nodiscard]] bool lingers() const;
  // Those on which its dependants, direct or not, have to resume.
  [[nodiscard]] Devices dependants_devices() const;
  [[nodiscard]] bool freshly_polled() const;
  [[nodiscard]] Instant idle_enough_at() const;

  const WorkloadState& workload_;
  const Clock& clock_;
  const Scaler& scaler_;
  Cordons& cordons_;
  WorkWatch& work_;
  Drain& drain_;
  AllPoolMembers& everyone_;
  std::function<void()> on_news_;
  std::shared_ptr<Pool> pool_;
  Instant joined_at_;
  Occupant told_;
  bool told_known_ = false;

  std::optional<Instant> waiting_since_;
  unsigned wanted_ = 1;
  PoolClaim claim_;
  WorkloadPolicy::Settings awake_under_;  // Whose `doze` it had when it was last seen not to doze.
  bool cramped_ = false;                  // It would grow if there were room.
  bool squeezed_ = false;
  std::string obstacle_;

  bool polling_ = false;
  bool awaits_readings_ = false;
  std::optional<Instant> polled_at_;
  Usage usage_;
  std::optional<Instant> up_since_;
  std::optional<Instant> stopping_since_;
  Instant reprieved_at_;  // When its last eviction came to nothing.
  Duration drain_limit_ = pool_turn;
  std::string successor_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
