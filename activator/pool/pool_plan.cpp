#include "activator/pool/pool_plan.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace rouse::activator {
namespace {

using config::Resources;
using config::rounding_slack;

void add_room(Resources& room, const Resources& use, double times) {
  for (const auto& [name, amount] : use) {
    if (const auto entry = room.find(name); entry != room.end()) {
      entry->second += amount * times;
    }
  }
}

// A backend keeps a device that has been taken off the list, and may come to resume on it.
Resources capacity_with_devices(const config::Pool& pool, const std::vector<Occupant>& occupants) {
  Resources capacity = pool.capacity;
  const auto add = [&capacity](const Devices& devices) {
    for (const std::string& device : devices) {
      capacity[resource_of(device)] = 1;
    }
  };
  add(pool.devices);
  for (const Occupant& occupant : occupants) {
    add(occupant.parked_on);
  }
  return capacity;
}

class PoolPlanner {
 public:
  PoolPlanner(const config::Pool& pool, const std::vector<Occupant>& occupants, Instant now)
      : capacity_(capacity_with_devices(pool, occupants)),
        occupants_(occupants),
        now_(now),
        free_(capacity_),
        prospect_(capacity_) {
    std::map<std::string, size_t> parked;
    for (size_t place = 0; place < occupants.size(); ++place) {
      const Occupant& occupant = occupants[place];
      add_room(free_, occupant.held, -1);
      add_room(prospect_, occupant.staying, -1);
      if (occupant.waiting_since) {
        waiters_.push_back(place);
      }
      // Even one that waits to resume, or two could each hold what the other lacks.
      if (occupant.evictable && !occupant.staying.empty()) {
        candidates_.insert(place);
      }
      for (const std::string& device : occupant.parked_on) {
        ++parked[device];
      }
    }
    std::ranges::sort(waiters_, {}, [&occupants](size_t place) {
      return std::pair(occupants[place].waiting_since, place);
    });
    std::set<std::tuple<bool, size_t, size_t>> order;
    for (size_t index = 0; const std::string& device : pool.devices) {
      order.emplace(free_.at(resource_of(device)) < 1, parked[device], index++);
    }
    for (const auto& [taken, dozers, index] : order) {
      devices_.push_back(pool.devices[index]);
    }
  }

  PoolPlan plan() {
    PoolPlan plan;
    for (const size_t place : waiters_) {
      PoolPlan::Verdict& verdict = plan.verdicts.emplace_back(PoolPlan::Verdict{.waiter = place});
      if (!chosen_.contains(place)) {
        judge(verdict);
      }
    }
    plan.spare = free_;
    return plan;
  }

  // Of `room`, for up to `wanted` backends.
  [[nodiscard]] PoolGrant fit(const Occupant& waiter, unsigned wanted,
                              const Resources& room) const {
    PoolGrant grant{.backends = std::min(wanted, backends_within(room, capacity_, waiter.use))};
    if (devices_.empty()) {
      return grant;
    }
    const auto each = static_cast<std::ptrdiff_t>(waiter.any_devices);
    const auto suits = [&waiter](const std::string& device) {
      return std::ranges::count(waiter.shunned, device) == 0;
    };
    const bool has_choice = std::ranges::count_if(devices_, suits) >= each;
    Devices vacant;
    std::ranges::copy_if(devices_, std::back_inserter(vacant), [&](const std::string& device) {
      return room.at(resource_of(device)) >= 1 && (!has_choice || suits(device));
    });
    for (auto next = vacant.begin();
         grant.devices.size() < grant.backends && vacant.end() - next >= each; next += each) {
      grant.devices.emplace_back(next, next + each);
    }
    grant.backends = static_cast<unsigned>(grant.devices.size());
    return grant;
  }

 private:
  // A doze is one step. A stop is another, which frees the rest.
  struct Step {
    size_t place = 0;
    bool dozes = false;
    Instant due;
  };

  void judge(PoolPlan::Verdict& verdict) {
    const Occupant& waiter = occupants_[verdict.waiter];
    // No wake gets a second backend while another waits for its first.
    verdict.granted = fit(waiter, waiters_.size() == 1 ? waiter.wanted : 1, free_);
    if (verdict.granted.backends == 0) {
      choose_victims(waiter, verdict);
    }
    // The room that it waits for is kept from later wakes, unless it would wait in vain.
    if (!verdict.feasible) {
      return;
    }
    candidates_.erase(verdict.waiter);
    const PoolGrant kept =
        verdict.granted.backends > 0 ? verdict.granted : fit(waiter, 1, prospect_);
    for (Resources* room : {&free_, &prospect_}) {
      add_room(*room, waiter.use, -1.0 * kept.backends);
      for (const Devices& devices : kept.devices) {
        std::ranges::for_each(devices, [room](const auto& each) { --room->at(resource_of(each)); });
      }
    }
  }

  // The best first.
  [[nodiscard]] std::vector<Step> steps_for(size_t waiter) const {
    const Instant since = *occupants_[waiter].waiting_since;
    std::vector<Step> steps;
    for (const size_t place : candidates_) {
      const Occupant& occupant = occupants_[place];
      if (place == waiter || occupant.needed_since <= since) {
        continue;
      }
      const Instant turn_ends = after(std::max(since, occupant.drainable_since), pool_turn);
      const Instant due = std::max(now_, std::min(occupant.idle_enough_at, turn_ends));
      if (occupant.dozing) {
        steps.push_back({.place = place, .dozes = true, .due = due});
      }
      steps.push_back({.place = place, .due = due});
    }
    std::ranges::sort(steps, {}, [&](const Step& step) {
      const Occupant& occupant = occupants_[step.place];
      const bool loses_state = occupant.keeps_state && !step.dozes;
      return std::tuple(loses_state ? std::max(step.due, since + wait_to_spare_state) : step.due,
                        occupant.idle_enough_at > now_, loses_state, occupant.last_use, step.place);
    });
    return steps;
  }

  void count(const Step& step, double sign, Resources& room) const {
    const Occupant& occupant = occupants_[step.place];
    if (step.dozes || !occupant.dozing) {
      add_room(room, occupant.staying, sign);
    }
    if (occupant.dozing) {
      add_room(room, *occupant.dozing, step.dozes ? -sign : sign);
    }
  }

  void choose_victims(const Occupant& waiter, PoolPlan::Verdict& verdict) {
    const std::vector<Step> steps = steps_for(verdict.waiter);
    Resources room = prospect_;
    const auto fits = [&] { return fit(waiter, 1, room).backends > 0; };
    size_t taken = 0;
    while (!fits() && taken < steps.size()) {
      count(steps[taken++], 1, room);
    }
    verdict.feasible = fits();
    if (!verdict.feasible) {
      return;
    }
    // Some that were taken early may have turned out not to matter.
    while (taken-- > 0) {
      const Step& step = steps[taken];
      if (chosen_.contains(step.place)) {
        continue;  // Its stop is needed, which includes this.
      }
      count(step, -1, room);
      if (!fits()) {
        count(step, 1, room);
        verdict.victims.push_back({.place = step.place, .dozes = step.dozes});
        verdict.due = std::max(verdict.due, step.due);
        candidates_.erase(step.place);
        chosen_.insert(step.place);
      }
    }
    prospect_ = std::move(room);
  }

  Resources capacity_;
  const std::vector<Occupant>& occupants_;
  Instant now_;
  Devices devices_;  // In the order in which they are given out.
  Resources free_;
  Resources prospect_;  // What will be free once those that are leaving have gone.
  std::vector<size_t> waiters_;
  std::set<size_t> candidates_;
  std::set<size_t> chosen_;
};

}  // namespace

PoolPlan plan_pool(const config::Pool& pool, const std::vector<Occupant>& occupants, Instant now) {
  return PoolPlanner(pool, occupants, now).plan();
}

PoolGrant plan_pool_growth(const config::Pool& pool, const std::vector<Occupant>& occupants,
                           Instant now, const Occupant& grower) {
  PoolPlanner planner(pool, occupants, now);
  const Resources spare = planner.plan().spare;
  return planner.fit(grower, grower.wanted, spare);
}

unsigned backends_within(const Resources& room, const Resources& capacity, const Resources& use) {
  double most = 1e9;
  for (const auto& [name, each] : use) {
    if (const auto entry = room.find(name); entry != room.end() && each > 0) {
      most = std::min(most, (entry->second + capacity.at(name) * rounding_slack) / each);
    }
  }
  return static_cast<unsigned>(std::max(most, 0.0));
}

double amount_of(const Resources& resources, const std::string& name) {
  const auto entry = resources.find(name);
  return entry == resources.end() ? 0 : entry->second;
}

}  // namespace rouse::activator
