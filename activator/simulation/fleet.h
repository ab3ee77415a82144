#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/endpoint_source.h"
#include "activator/simulation/pauses.h"
#include "activator/simulation/stop_judge.h"

namespace rouse::activator::simulation {

// What the ConfigMap has of a workload's dozes. A write erases a key that has no value.
using DozeKeys = std::map<std::string, std::optional<DozeRecord>>;

// What a peer can see of a fleet at one moment.
struct Sighting {
  uint64_t version = 0;
  ObservedScale scale;
  std::vector<Endpoint> endpoints;
  DozeKeys dozes;
};

// What a model driver learns from the peer that it runs in, and tells it.
struct Host {
  std::string name;
  std::function<Versions()> versions_seen;  // What its watches have shown it by now.
  std::function<void()> on_cause_to_fail;   // The manual lets a wake fail for what has happened.
};

// The pods of one workload, and the platform that runs them.
class Fleet : NonCopyable {
 public:
  struct Watcher {
    std::function<void()> on_change;
    std::function<void(const Pod&)> on_exit = [](const Pod&) {};  // Of a process, before on_change.
    std::function<bool()> lags = [] { return false; };
  };

  Fleet(World& world, const Plan& plan, const WorkloadPlan& workload)
      : stops(world, plan, workload),
        pauses(world, plan, *this),
        world_(world),
        plan_(plan),
        workload_(workload) {}

  [[nodiscard]] const WorkloadPlan& workload() const { return workload_; }
  [[nodiscard]] bool local() const { return workload_.kind == WorkloadPlan::Kind::process; }
  [[nodiscard]] unsigned size() const { return size_; }
  [[nodiscard]] uint64_t version() const { return version_; }  // Rises with every change.
  [[nodiscard]] const std::vector<std::shared_ptr<Pod>>& pods() const { return pods_; }
  [[nodiscard]] std::shared_ptr<Pod> find(const std::string& key) const;
  [[nodiscard]] bool any_ready() const;  // And not paused.
  [[nodiscard]] bool on_record() const { return !dozes_.empty(); }
  [[nodiscard]] bool has_served() const { return has_served_; }  // Since its size was last 0.
  // Whether a resize is under way, or some peer has yet to see the latest change.
  [[nodiscard]] bool in_flux() const;
  [[nodiscard]] unsigned backends_held(const Intent& grant) const;  // Of its pool.
  [[nodiscard]] Sighting sighting() const;

  // For drivers. `seen` is what the peer has decided by.
  [[nodiscard]] Intent intent_of(const std::string& peer, const Sighting& seen, unsigned from,
                                 unsigned to, const std::vector<std::string>& victims);
  void set_size(unsigned size, const Intent& intent);
  void set_places(unsigned places);  // The most that may exist at once.
  void store(const StoredState& stored);
  void store_dozes(const DozeKeys& keys);

  // Each does nothing if there is no pod for it.
  void crash_a_pod();
  void delete_a_pod();
  void hide_a_pod();  // From its busy check.
  void roll_out();

  StopJudge stops;
  Pauses pauses;
  std::list<Watcher> watchers;
  std::list<const ScaleTarget*> targets;  // Those of a cluster, on all peers.
  std::function<void(const Intent&)> on_growth;
  std::function<void(unsigned from, unsigned to, Intent&)> on_intent = [](auto, auto, auto&) {};
  Instant write_rests_until;          // rouse may wait until then after its last write.
  Instant backs_off_until;            // On some peer, at the latest.
  std::string command;                // The version that a process starts with.
  std::vector<Devices> next_devices;  // For the processes that have yet to start.
  bool counted = true;                // By its pool, which does not count a removed member.

 private:
  void control(unsigned size, const Intent& intent);
  void fill();
  void advance_rollout();
  void start(const std::shared_ptr<Pod>& pod);
  void end_start(const std::shared_ptr<Pod>& pod);
  void die(const std::shared_ptr<Pod>& pod);
  void restart_later(const std::shared_ptr<Pod>& pod);
  [[nodiscard]] std::shared_ptr<Pod> choose_victim(unsigned size, const Intent& intent);
  void stop(const std::shared_ptr<Pod>& pod, Event end_of_requests);
  [[nodiscard]] std::vector<std::shared_ptr<Pod>> live_pods() const;
  [[nodiscard]] unsigned with_surge(unsigned size) const;
  void disturb(const Pod& pod);
  void record();

  World& world_;
  const Plan& plan_;
  const WorkloadPlan& workload_;
  std::vector<std::shared_ptr<Pod>> pods_;
  unsigned size_ = 0;
  unsigned controlled_size_ = 0;  // The one that its controller has got to.
  Instant controller_free_at_;
  // Set during a rollout: how much longer than usual its pods take to start.
  std::optional<Duration> migration_;
  unsigned places_ = 1000;
  uint16_t started_ = 0;
  uint64_t version_ = 1;
  uint64_t sized_version_ = 0;
  std::string sizer_;  // The peer that has set the size, if it knows that.
  bool sized_by_rouse_ = false;
  bool has_served_ = false;
  StoredState stored_;
  DozeKeys dozes_;
};

using Fleets = std::map<std::string, Fleet>;  // By the workload's name.

}  // namespace rouse::activator::simulation
