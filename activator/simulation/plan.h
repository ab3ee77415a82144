#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "activator/simulation/dice.h"
#include "config/model/service.h"

namespace rouse::activator::simulation {

// Each scenario has only a few, so that one kind of trouble does not hide another.
struct Faults {
  bool stalls = false;
  bool slow_starts = false;  // Longer than the shortest `ready.timeout`.
  bool failed_starts = false;
  bool crashes = false;
  bool lost_watches = false;
  bool bad_writes = false;
  bool outsiders = false;
  bool unreadable_checks = false;
  bool reloads = false;
  bool orders = false;
  bool lease_changes = false;
  bool silences = false;
  bool restarts = false;
  bool rollouts = false;
  bool status_reads = false;
  bool bad_steps = false;  // Pauses and resumes that are slow, fail or hang.
};

struct WorkloadPlan {
  enum class Kind : uint8_t { process, deployment, stateful_set, opaque };

  std::string name;
  Kind kind = Kind::process;
  Duration start_time{};
  Duration stop_time{};
  bool checked = false;
  Duration check_lag{};
  unsigned gpus = 0;  // Of the pool, for each backend.

  bool dozes = false;                     // Its services may have `doze`.
  std::vector<config::Doze::Step> pause;  // Without any, it is frozen.
  std::vector<config::Doze::Step> resume;
  Duration step_time{};
  std::optional<unsigned> dozing_gpus;

  // In an environment.
  bool awaited = true;  // It has a Service. Otherwise it gets no request.
  bool has_max = false;
  unsigned size = 0;  // That it had before its first sleep.
};

using Settings = std::vector<std::shared_ptr<const config::Service>>;

// What a scenario is made of.
struct Plan {
  static constexpr unsigned largest_max = 4;
  static constexpr size_t request_bytes = 100;
  static constexpr Duration long_retention = 2min;  // Only a service that dozes has it.

  static constexpr std::string_view environment_name = "env";

  // What has become of an environment.
  enum class Fate : uint8_t { none, released, deleted };

  explicit Plan(Dice& dice);

  // As a file would have them now.
  [[nodiscard]] Settings settings() const;
  [[nodiscard]] std::vector<config::Pool> pools() const;
  // Gives one of the services other settings, which its running backends can follow.
  void vary(Dice& dice, config::Service& service) const;
  [[nodiscard]] const WorkloadPlan& workload_for(const config::Service& service) const;
  [[nodiscard]] bool is_needed(const WorkloadPlan& workload) const;
  [[nodiscard]] std::string text() const;

  unsigned peers = 1;
  unsigned workers = 1;
  Duration length{};  // Of the time with requests and faults.
  Duration watch_lag{};
  Duration drain_timeout{};
  bool tight_limits = false;  // Of holding, and of a wake's time.
  size_t held_bytes = size_t{1} << 20;
  unsigned gpus = 0;
  bool devices = false;      // The pool names its GPUs, and all its members are processes.
  bool dozing = false;       // Most workloads doze.
  bool environment = false;  // All workloads are members of one.
  Fate fate = Fate::none;
  Faults faults;
  std::vector<WorkloadPlan> workloads;
  std::vector<config::Service> services;  // By name.
  std::set<std::string> removed;

 private:
  void add_workload(Dice& dice, bool pooled, bool local);
  void add_needs(Dice& dice);
  void form_environment(Dice& dice);
  [[nodiscard]] config::Service service_for(Dice& dice, const WorkloadPlan& workload) const;
  [[nodiscard]] config::Scale scale_for(Dice& dice, const config::Service& service) const;
};

// The name of its workload, which begins its own.
inline std::string workload_of(const std::string& service) { return service.substr(0, 1); }
// The version of a process's command. Empty for any other service.
std::string command_of(const config::Service& service);
void set_command(config::Service& service, const std::string& version);
std::string summary_of(const config::Service& service);

}  // namespace rouse::activator::simulation
