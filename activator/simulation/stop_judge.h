#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "activator/simulation/plan.h"
#include "activator/simulation/pod.h"
#include "activator/simulation/world.h"

namespace rouse::activator::simulation {

// An order to sleep or to restart. While it is open, a workload may go that is not idle.
struct Licence {
  Instant cuts_from;  // When `timeouts.drain` has passed.
  bool force = false;
  bool open = true;
};

using Versions = std::map<std::string, uint64_t>;  // Of fleets, by name.

// Who changes a size, and what they knew and were allowed when they decided on it.
struct Intent {
  bool by_rouse = false;
  std::string peer;
  Instant time;
  Versions versions_seen;
  bool in_doubt = false;  // The write gets no clear answer.
  std::vector<std::string> victims;

  // What the peer had seen.
  std::set<std::pair<std::string, unsigned>> read_as_busy;  // By key and run: a crash ends work.
  std::set<std::string> starting;
  bool rolling_out = false;
  bool cold = false;  // It may not have noticed any pod to be ready.

  bool need_not_be_idle =
      false;             // After an order, a failed wake or resume, or the removal of a process.
  bool forced = false;   // Busy checks do not count.
  bool may_cut = false;  // Nor do requests.
  bool may_cut_calls = false;  // Those from members of its environment.
  bool pinned = false;
};

// Judges every stop that rouse causes in one workload, by what the manual allows.
class StopJudge : NonCopyable {
 public:
  StopJudge(World& world, const Plan& plan, const WorkloadPlan& workload)
      : world_(world), plan_(plan), workload_(workload) {}

  // `services` are those of this workload that a peer has just been given.
  void note_settings(const Settings& services);
  std::shared_ptr<Licence> note_order_to_sleep(bool force);
  std::shared_ptr<Licence> note_order_to_stop(bool force);  // The same, but a pin stays.
  void note_pin(const std::string& peer, Duration length);
  void note_cause_to_fail() {
    cause_to_fail_at_ = world_.now();
  }  // A wake may have failed just now.
  void note_failed_resume() { resume_failed_at_ = world_.now(); }
  void note_size(unsigned before, unsigned size, const Intent& intent);
  void note_rollout() { rollout_began_ = world_.now(); }

  [[nodiscard]] bool ordered() const;  // To sleep, by an order that is still open.
  [[nodiscard]] bool ever_forced() const;
  [[nodiscard]] bool has_had_cause_to_fail() const { return cause_to_fail_at_.has_value(); }
  void add_rights(Intent& intent) const;
  // `size` is the one that the pod is stopped for.
  void judge(const Pod& pod, unsigned size, bool in_rollout, const Intent& intent) const;
  // Another member of its environment is being put to sleep.
  void judge_fellow(const Pod& pod, const std::string& member) const;
  // Whether it is a process whose command has been edited since it started.
  [[nodiscard]] bool superseded(const Pod& pod) const { return pod.command != command_; }

 private:
  struct Pin {
    std::string peer;
    Instant taken;
    Instant until;
  };

  [[nodiscard]] bool local() const { return workload_.kind == WorkloadPlan::Kind::process; }
  void judge_work(const Pod& pod, const Intent& intent) const;

  World& world_;
  const Plan& plan_;
  const WorkloadPlan& workload_;
  std::string command_;
  bool removed_ = false;
  // The shortest that any of its services has had.
  Duration retention_ = never;
  Duration ready_timeout_ = never;
  std::vector<std::shared_ptr<Licence>> licences_;
  std::optional<Pin> pin_;
  Instant woken_at_;
  std::optional<Instant> cause_to_fail_at_;
  std::optional<Instant> resume_failed_at_;
  Instant rollout_began_;
};

}  // namespace rouse::activator::simulation
