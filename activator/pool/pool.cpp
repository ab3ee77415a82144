#include "activator/pool/pool.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "activator/pool/pool_member.h"

namespace rouse::activator {

void Pool::configure(config::Pool settings) {
  settings_ = std::move(settings);
  schedule();
}

void Pool::add(PoolMember& member) {
  members_.push_back(&member);
  schedule();
}

void Pool::remove(PoolMember& member) {
  std::erase(members_, &member);
  schedule();
}

PoolGrant Pool::spare_for(const Occupant& grower) const {
  if (unknown_member() != nullptr) {
    return {};
  }
  return plan_pool_growth(settings_, list_occupants(), clock_.now(), grower);
}

std::set<std::string> Pool::overdrawn() const {
  config::Resources held;
  std::set<std::string> names;
  for (const Occupant& occupant : list_occupants()) {
    for (const auto& [name, amount] : occupant.held) {
      const bool is_device = name.starts_with(device_prefix);
      held[name] += amount;
      if ((is_device || settings_.capacity.contains(name)) &&
          !config::fits_within(held[name], is_device ? 1 : settings_.capacity.at(name))) {
        names.insert(name);
      }
    }
  }
  return names;
}

void Pool::reconcile() {
  next_look_ = clock_.now() + PoolMember::poll_interval;
  const std::vector<Occupant> occupants = list_occupants();
  const PoolPlan plan = plan_pool(settings_, occupants, clock_.now());
  const PoolMember* unknown = unknown_member();
  std::set<std::string> waiting;
  for (const PoolPlan::Verdict& verdict : plan.verdicts) {
    if (unknown != nullptr) {
      members_[verdict.waiter]->hold_back(fmt::format(
          "it waits to learn what {} holds of the pool {}", unknown->name(), settings_.name));
    } else {
      carry_out(verdict, occupants);
      if (verdict.granted.backends == 0) {
        waiting.insert(members_[verdict.waiter]->name());
      }
    }
  }
  const bool crowded = !waiting.empty();
  if (crowded && !std::ranges::all_of(plan.verdicts, &PoolPlan::Verdict::feasible)) {
    squeeze_needs(plan, occupants);
  }
  for (PoolMember* member : members_) {
    if (crowded) {
      member->poll_usage();
    }
    if (!waiting.contains(member->successor())) {
      member->call_off_eviction();
    }
    if (unknown == nullptr) {
      member->offer(plan.spare);
    }
  }
  if (crowded || (unknown != nullptr && !plan.verdicts.empty())) {
    timer_.start_at(next_look_);
  }
}

void Pool::carry_out(const PoolPlan::Verdict& verdict, const std::vector<Occupant>& occupants) {
  PoolMember& waiter = *members_[verdict.waiter];
  if (verdict.granted.backends > 0) {
    waiter.grant(verdict.granted);
    return;
  }
  waiter.hold_back(explain(verdict, occupants));
  const auto& victims = verdict.victims;
  // None goes unless all can, since that would be of no use. Each is vetted, which begins its
  // readings.
  const auto unfit = [this](PoolPlan::Victim victim) { return !members_[victim.place]->vet(); };
  if (verdict.due > clock_.now() || std::ranges::count_if(victims, unfit) > 0) {
    return;
  }
  for (const auto& [place, dozes] : victims) {
    ++eviction_attempts_;
    members_[place]->evict(waiter.name(), dozes);
  }
}

// A need cannot be evicted, and may have grown into the very room that its dependant waits for.
void Pool::squeeze_needs(const PoolPlan& plan, std::vector<Occupant> occupants) {
  std::vector<PoolMember*> grown;
  for (size_t place = 0; place < members_.size(); ++place) {
    if (const double share = members_[place]->least_share(); share < 1) {
      grown.push_back(members_[place]);
      // It is not yet known which devices would come free.
      for (auto& [name, amount] : occupants[place].staying) {
        amount *= name.starts_with(device_prefix) ? 0 : share;
      }
    }
  }
  const auto feasible = [](const PoolPlan& each) {
    return std::ranges::count_if(each.verdicts, &PoolPlan::Verdict::feasible);
  };
  if (!grown.empty() && feasible(plan_pool(settings_, occupants, clock_.now())) > feasible(plan)) {
    std::ranges::for_each(grown, &PoolMember::squeeze);
  }
}

std::string Pool::explain(const PoolPlan::Verdict& verdict,
                          const std::vector<Occupant>& occupants) const {
  constexpr size_t most_named = 3;
  std::vector<std::string> clauses;
  clauses.reserve(verdict.victims.size() + most_named);
  for (const auto& [place, dozes] : verdict.victims) {
    clauses.push_back(
        fmt::format("{} is to {} {}", members_[place]->name(), dozes ? "doze" : "be evicted",
                    verdict.due == end_of_time ? "after its turn"
                                               : "within " + describe(verdict.due - clock_.now())));
  }
  if (!verdict.feasible && occupants.size() > members_.size()) {
    clauses.push_back(occupants.back().held.begin()->first + " is still held outside the pool");
  }
  for (size_t place = 0; place < members_.size() && clauses.size() < most_named; ++place) {
    const Occupant& occupant = occupants[place];
    const bool blocks = !verdict.feasible && !occupant.staying.empty() && place != verdict.waiter;
    if (blocks && !occupant.evictable) {
      clauses.push_back(members_[place]->name() + " " + members_[place]->protection());
    } else if (blocks && occupant.needed_since != end_of_time) {
      clauses.push_back(members_[place]->name() + " is needed by a wake");
    } else if (verdict.feasible && occupant.held != occupant.staying) {
      clauses.push_back(members_[place]->name() + " " + members_[place]->departure());
    }
  }
  clauses.resize(std::clamp<size_t>(clauses.size(), 1, most_named), "other wakes are ahead of it");
  return fmt::format("it waits for room in the pool {}, where {}", settings_.name,
                     fmt::join(clauses, " and "));
}

std::vector<Occupant> Pool::list_occupants() const {
  std::vector<Occupant> occupants(members_.size());
  std::ranges::transform(members_, occupants.begin(), &PoolMember::occupant);
  Devices devices = settings_.devices;
  for (const Occupant& occupant : occupants) {
    devices.insert(devices.end(), occupant.parked_on.begin(), occupant.parked_on.end());
  }
  if (devices.empty()) {
    return occupants;
  }
  // A reload can take a member out of the pool, or move a device to another.
  config::Resources taken;
  for (const PoolMember* other : everyone_) {
    if (other->pool() == this || !other->has_devices()) {
      continue;
    }
    const config::Resources held = other->holdings().held;
    for (const std::string& device : devices) {
      if (const auto entry = held.find(resource_of(device)); entry != held.end()) {
        taken.insert(*entry);
      }
    }
  }
  if (!taken.empty()) {
    occupants.push_back({.held = taken, .staying = taken});
  }
  return occupants;
}

const PoolMember* Pool::unknown_member() const {
  const auto member = std::ranges::find(members_, false, &PoolMember::known);
  return member == members_.end() ? nullptr : *member;
}

}  // namespace rouse::activator
