#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "activator/peers/peers.h"
#include "activator/peers/viewer.h"
#include "activator/service/registry.h"
#include "activator/simulation/doze_records.h"
#include "activator/simulation/mesh.h"
#include "activator/simulation/request.h"
#include "activator/simulation/stop_judge.h"
#include "activator/simulation/watch.h"
#include "config/model/fwd.h"

namespace rouse::activator::simulation {

// One run of rouse: the real activator on simulated threads, wired as Activator and app/ do it.
class Peer : NonCopyable {
 public:
  // `environment` is null unless the plan has one.
  Peer(World& world, const Plan& plan, Fleets& fleets, Mesh& mesh, Jobs& jobs,
       const EnvironmentJudge* environment, std::string name, uint16_t port);

  [[nodiscard]] const std::string& name() const { return control_.name(); }
  [[nodiscard]] uint16_t port() const { return port_; }

  // Each goes by mail to the thread that it is for.
  void receive(const RequestPlan& wanted);
  void reload();
  void order_wake(const std::string& service, std::optional<Duration> pin);
  void order_sleep(const std::string& service, bool force);
  void order_restart(const std::string& service, bool force);
  void read_status(Audience audience);
  void step_down();

  // These two ask at once, which only an aside of the world may do.
  void read_status_on_the_side(Audience audience);
  void look_on_the_side(const Look& look, Viewer::OnSight on_sight);
  [[nodiscard]] bool has_service(const std::string& service) const;
  // Of each request that keeps a backend awake.
  [[nodiscard]] std::vector<std::string> services_in_use() const;
  void observe() { refusals_.observe(); }
  void lose_a_watch();
  void die();  // It must then be destroyed.
  [[nodiscard]] bool may_exit() const;
  // Once the world is at rest.
  void judge_rest();

  bool takes_traffic = false;

 private:
  struct Worker {
    Worker(World& world, std::string name) : thread(world, std::move(name)) {}

    Thread thread;
    size_t number = 0;
    std::map<std::string, Gates*> routes;
  };

  void configure();
  void tell_judges(const Settings& settings);
  [[nodiscard]] Host host_of(const std::string& workload);
  void probe(const std::string& workload, uint16_t port) const;
  std::shared_ptr<EndpointSource> open_source(const config::Service& settings);
  OnOrderDone await_sleep(const std::string& service, bool force);
  OnOrderDone await_order(const std::string& service,
                          const std::vector<std::shared_ptr<Licence>>& licences);
  void judge_status(const Status& status);

  World& world_;
  const Plan& plan_;
  Fleets& fleets_;
  Mesh& mesh_;
  const EnvironmentJudge* environment_;
  uint16_t port_;
  Thread control_;
  std::list<Worker> workers_;
  Watches watches_;
  std::map<std::string, DozeRecords> dozes_;  // By the name of a workload of pods that may doze.
  RefusalJudge refusals_;
  Settings settings_;
  Quota held_bytes_;
  Quota backend_connections_{0};
  Workloads workloads_{control_};
  std::optional<Peers> peers_;
  Context context_;
  size_t requests_on_their_way_ = 0;
  size_t open_calls_ = 0;             // Orders and reads of the status.
  std::set<Instant> status_told_at_;  // The busy checks that were made in those steps are for it.
  uint64_t evictions_ = 0;
  bool stepped_down_ = false;
  Registry registry_{context_};
  std::optional<Viewer> viewer_;
  std::list<Request> requests_;
};

}  // namespace rouse::activator::simulation
