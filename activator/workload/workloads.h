#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "activator/drain/work_watch.h"
#include "activator/drivers/doze_steps.h"
#include "activator/drivers/job_control.h"
#include "activator/members/peer_group.h"
#include "activator/pool/pool.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

namespace rouse::activator {

class Environment;
class Workload;

// All workloads that have a name, and what they share. It must outlive their services.
class Workloads : NonCopyable {
 public:
  explicit Workloads(Clock& control);
  ~Workloads();

  // The one that `source` names, made if need be. One without a name is shared with nobody.
  std::shared_ptr<Workload> open(EndpointSource& source);
  // For a name that no workload has.
  std::shared_ptr<Workload> open(const std::string& name, std::shared_ptr<ScaleTarget> target);
  // Has it made, if its service is dormant.
  [[nodiscard]] std::shared_ptr<Workload> find(const std::string& name) const;
  // Keeps a workload that a service has left, for as long as rouse has yet to wake it for good.
  void keep_while_releasing(std::shared_ptr<Workload> workload);
  // The names of those that rouse no longer scales, and that an exit now would leave at 0.
  [[nodiscard]] std::vector<std::string> owed_wakes() const;

  Environment& open_environment(const std::string& name);
  // Null unless it has members.
  [[nodiscard]] Environment* find_environment(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> environment_names() const;
  // Has each workload and environment take up what a peer knew and has lost.
  void start_afresh();
  // Lets go of the environments that have finished.
  void sweep_soon() { sweep_timer_.start_soon(); }

  Clock& clock;
  std::function<WallTime()> wall_time = std::chrono::system_clock::now;
  MakeChecks make_checks = [](const config::Service&, config::Protocol) {
    return std::vector<std::unique_ptr<Check>>();
  };
  std::function<std::unique_ptr<JobControl>(const std::string& environment)> open_jobs =
      [](const std::string&) { return std::unique_ptr<JobControl>(); };
  DozeSteps::Start start_doze_steps;
  PeerGroup* peers = nullptr;
  Duration drain_timeout = 30s;
  AllPoolMembers pool_members;
  Pools pools;
  std::map<std::string, std::weak_ptr<Workload>> named;
  // The names that dormant services keep, each with what has its workload made and removes it here.
  std::map<std::string_view, std::function<void()>> dormant;

 private:
  void sweep();

  std::map<std::string, std::unique_ptr<Environment>, std::less<>> environments_;
  std::vector<std::shared_ptr<Workload>> releasing_;
  Timer sweep_timer_;
};

}  // namespace rouse::activator
