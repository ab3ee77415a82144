#include "activator/simulation/environment_judge.h"

#include <algorithm>

namespace rouse::activator::simulation {
namespace {

// For a watch that lags, on a thread that stalls.
constexpr Duration time_to_see_a_job = 1500ms;

}  // namespace

EnvironmentJudge::EnvironmentJudge(World& world, const Plan& plan, Fleets& fleets, const Jobs& jobs)
    : world_(world),
      plan_(plan),
      fleets_(fleets),
      jobs_(jobs),
      sized_by_outsiders_(plan.faults.outsiders) {
  for (auto& entry : fleets) {
    Fleet& fleet = entry.second;
    fleet.store({.last_size = fleet.workload().size});
    fleet.on_intent = [this, &fleet](unsigned from, unsigned to, Intent& intent) {
      if (from == 0) {
        judge_wake(fleet, to);
      } else if (to == 0) {
        judge_sleep(fleet, intent);
      }
    };
  }
}

void EnvironmentJudge::judge_admission(unsigned request) const {
  for (const auto& [name, fleet] : fleets_) {
    world_.require(!fleet.workload().awaited || fleet.has_served() || sized_by_outsiders_ ||
                       fleet.stops.has_had_cause_to_fail(),
                   "request #{} does not wait for {}", request, name);
  }
}

void EnvironmentJudge::judge_wake(const Fleet& fleet, unsigned size) const {
  const WorkloadPlan& workload = fleet.workload();
  world_.require(plan_.fate != Plan::Fate::deleted, "{} is started as its namespace is deleted",
                 workload.name);
  world_.require(size == workload.size || workload.has_max || sized_by_outsiders_,
                 "{} wakes to {}, but had a size of {}", workload.name, size, workload.size);
}

void EnvironmentJudge::judge_sleep(const Fleet& fleet, Intent& intent) const {
  const std::string& name = fleet.workload().name;
  const auto suspended_at = jobs_.suspended_at();
  world_.require(suspended_at.has_value(), "{} is put to sleep before the CronJob", name);
  intent.may_cut_calls = suspended_at <= world_.now() - plan_.drain_timeout;
  for (const auto& [title, job] : jobs_.running()) {
    const bool unseen = !job.scheduled && job.began > world_.now() - time_to_see_a_job;
    world_.require(unseen || fleet.stops.ever_forced(), "{} is put to sleep under {}", name, title);
  }
  for (const config::Service& service : plan_.services) {
    const Fleet& other = fleets_.at(workload_of(service.name));
    if (&other == &fleet || other.size() == 0 || sized_by_outsiders_) {
      continue;
    }
    world_.require(std::ranges::count(service.needs, name) == 0,
                   "{} is put to sleep before {}, which needs it", name, service.name);
    world_.require(
        !fleet.workload().awaited || other.workload().awaited || plan_.is_needed(other.workload()),
        "{} is put to sleep before {}, which may call it", name, service.name);
    for (const auto& pod : other.pods()) {
      other.stops.judge_fellow(*pod, name);
    }
  }
}

void EnvironmentJudge::judge_awake() const {
  world_.require(!jobs_.suspended_at(), "the CronJob stays suspended after a wake");
  for (const auto& [name, fleet] : fleets_) {
    world_.require(fleet.any_ready() == (fleet.workload().size > 0) || sized_by_outsiders_,
                   "{} has a size of {} after a wake", name, fleet.size());
  }
}

void EnvironmentJudge::judge_rest() const {
  const bool released = plan_.fate == Plan::Fate::released;
  world_.require(jobs_.suspended_at().has_value() != released, "the CronJob ends {}",
                 released ? "suspended" : "active");
  for (const auto& [name, fleet] : fleets_) {
    const bool up = released && fleet.workload().size > 0;
    world_.require((fleet.size() > 0) == up || (released && sized_by_outsiders_),
                   "{} ends at a size of {}", name, fleet.size());
  }
}

}  // namespace rouse::activator::simulation
