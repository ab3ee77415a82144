#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "activator/pool/pool_plan.h"
#include "base/event/clock.h"
#include "config/model/pool.h"

namespace rouse::activator {

class PoolMember;
// Those of every pool, and of none.
using AllPoolMembers = std::set<const PoolMember*>;

// Keeps its members within a capacity. Wakes and resumes wait for room in order of arrival, and
// have others dozed or stopped; growth takes only what is spare. While no wake waits, it has no
// timer.
class Pool : NonCopyable {
 public:
  Pool(Clock& clock, config::Pool settings, const AllPoolMembers& everyone)
      : clock_(clock),
        settings_(std::move(settings)),
        everyone_(everyone),
        timer_(clock, [this] { reconcile(); }) {}

  void configure(config::Pool settings);
  [[nodiscard]] const config::Pool& settings() const { return settings_; }
  [[nodiscard]] uint64_t eviction_attempts() const { return eviction_attempts_; }

  // For its members.
  void add(PoolMember& member);
  void remove(PoolMember& member);
  void schedule() { timer_.start_soon(); }
  // While it is weighing an eviction, which a reading at that time may settle.
  void look_again_at(Instant time) { next_look_ = std::min(next_look_, time); }
  // For as many more backends as `grower` wants.
  [[nodiscard]] PoolGrant spare_for(const Occupant& grower) const;
  // The resources and devices of which more is held than there is.
  [[nodiscard]] std::set<std::string> overdrawn() const;

 private:
  void reconcile();
  void carry_out(const PoolPlan::Verdict& verdict, const std::vector<Occupant>& occupants);
  void squeeze_needs(const PoolPlan& plan, std::vector<Occupant> occupants);
  [[nodiscard]] std::string explain(const PoolPlan::Verdict& verdict,
                                    const std::vector<Occupant>& occupants) const;
  // Those of its members, and then one for whoever else still has any of its devices.
  [[nodiscard]] std::vector<Occupant> list_occupants() const;
  // One of which it is not yet known what it holds.
  [[nodiscard]] const PoolMember* unknown_member() const;

  Clock& clock_;
  config::Pool settings_;
  const AllPoolMembers& everyone_;
  std::vector<PoolMember*> members_;
  uint64_t eviction_attempts_ = 0;
  Instant next_look_;
  Timer timer_;
};

// By name.
using Pools = std::map<std::string, std::shared_ptr<Pool>>;

}  // namespace rouse::activator
