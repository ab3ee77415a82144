#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "activator/busy/sources.h"
#include "activator/peers/viewer.h"
#include "activator/service/registry.h"
#include "activator/workload/workloads.h"
#include "base/net/http_client.h"
#include "config/model/fwd.h"

namespace rouse::kube {
struct Cluster;
}

namespace rouse::activator {

class Peers;
class StatusBoard;

// Gives the services their real drivers, probes, busy checks and peers. It lives on the control
// loop.
class Activator : NonCopyable {
 public:
  // Begins with the services of `config`. Throws std::runtime_error if they need a cluster and
  // there are no credentials for one.
  Activator(const std::shared_ptr<const config::Config>& config, Loop& control,
            std::vector<Executor*> workers, Quota& backend_connections);
  ~Activator();

  // Null if the configuration has no use for one.
  [[nodiscard]] kube::Cluster* cluster() const { return cluster_.get(); }

  // Takes what `config` has beside its services, and connects to a cluster if they now need one.
  // Throws std::runtime_error, with nothing changed, if there are no credentials for it.
  void apply(const config::Config& config);
  // What the held requests of all services share. No one service may take all of either.
  void limit_holding(size_t connections, size_t bytes) {
    context_.held_connections.set_limit(connections);
    held_bytes_.set_limit(bytes);
  }

  // Each as in Registry.
  void configure(const std::vector<std::shared_ptr<const config::Service>>& settings) {
    registry_.configure(settings);
  }
  [[nodiscard]] Service* find(std::string_view name) const { return registry_.find(name); }
  [[nodiscard]] Service* find_active(std::string_view name) const {
    return registry_.find_active(name);
  }
  [[nodiscard]] std::vector<Service*> active() const { return registry_.active(); }
  [[nodiscard]] std::vector<Gates*> let_go() { return registry_.let_go(); }
  [[nodiscard]] std::vector<Gates*> gates() const { return registry_.gates(); }
  [[nodiscard]] const Registration* entry(std::string_view name) const {
    return registry_.entry(name);
  }
  [[nodiscard]] std::vector<std::string> names() const { return registry_.names(); }
  // As this peer alone has them.
  void inspect(Audience audience, std::string_view from, size_t most,
               std::function<void(Registry::Slice)> callback) const {
    registry_.inspect(audience, from, most, std::move(callback));
  }
  [[nodiscard]] std::vector<PoolStatus> pools() const { return registry_.pools(); }
  // Null unless that namespace sleeps as a whole.
  [[nodiscard]] Environment* find_environment(std::string_view name) const {
    return workloads_.find_environment(name);
  }
  [[nodiscard]] std::vector<std::string> environment_names() const {
    return workloads_.environment_names();
  }
  Viewer& viewer() { return viewer_; }
  // Whether it knows enough to be sent requests.
  [[nodiscard]] bool synced() const;

  // Null without `cluster.peers`.
  [[nodiscard]] Peers* peers() const { return peers_.get(); }
  // Whether this peer decides on sizes. One without peers always does.
  [[nodiscard]] bool leading() const;
  void on_lead_change(std::function<void()> callback) { on_lead_change_ = std::move(callback); }
  // Leaves that to another peer, for good.
  void step_down();

  // As in Workloads. No wake starts after shut_down().
  [[nodiscard]] std::vector<std::string> owed_wakes() const { return workloads_.owed_wakes(); }
  void shut_down(bool force) { registry_.shut_down(force); }
  [[nodiscard]] bool awaits_work() const { return registry_.awaits_work(); }
  [[nodiscard]] bool delays_exit() const;

 private:
  void open_board(const config::Config& config);
  void sync_board();

  Loop& control_;
  HttpClient http_;
  Quota held_bytes_;
  std::unique_ptr<kube::Cluster> cluster_;
  BusySources busy_sources_;
  Workloads workloads_;
  std::function<void()> on_lead_change_ = [] {};
  std::unique_ptr<Peers> peers_;
  std::unique_ptr<StatusBoard> board_;  // Null without a cluster.
  Context context_;
  Registry registry_;
  Viewer viewer_;
};

}  // namespace rouse::activator
