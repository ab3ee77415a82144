#pragma once

#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "activator/activator.h"
#include "activator/callers/callers.h"
#include "certs/gateway_tls.h"
#include "certs/keyring.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "config/read/defaults.h"
#include "config/route_set.h"
#include "proxy/filters/catalogue.h"
#include "proxy/worker.h"

namespace rouse::config {
class Controller;
namespace ports {
class Publisher;
}
}  // namespace rouse::config

namespace rouse::app {

// Merges the routes and services of every source, and keeps the activator, the listeners'
// certificates and every worker's router in step with them. It lives on the control loop.
class Routes : NonCopyable {
 public:
  // `give_sockets` must give the workers their sockets anew, private_sockets() among them.
  Routes(activator::Activator& activator, certs::Keyring& keyring,
         std::list<proxy::Worker>& workers, const std::atomic<bool>& ready,
         std::function<void()> give_sockets);
  ~Routes();

  // Gives each worker a router. `https_port` is that of the first TLS listener.
  void configure(const std::shared_ptr<const config::Config>& file,
                 const config::Defaults& defaults, std::optional<uint16_t> https_port);

  // Whether the workers have been sent all that the cluster had at the start.
  [[nodiscard]] bool synced() const;

  // Null without a cluster's. It is valid until the control loop goes on.
  [[nodiscard]] const config::RouteSet* of_cluster() const { return of_cluster_; }

  // Every worker shares them.
  [[nodiscard]] std::vector<proxy::ListenSocket> private_sockets() const;
  // Null without `cluster.advertise`, and after close_private_ports().
  [[nodiscard]] config::ports::Publisher* publisher() const { return publisher_.get(); }
  // Each as NAMESPACE/NAME.
  [[nodiscard]] std::set<std::string> gateway_services() const;
  // For good. Each closes once the workers have let go of it too.
  void close_private_ports();

 private:
  void watch_ingresses(const config::Config& config, const config::Defaults& defaults);
  void open_private_ports();
  void publish();
  void watch_callers(const config::RouteSet& routes);

  activator::Activator& activator_;
  certs::Keyring& keyring_;
  std::list<proxy::Worker>& workers_;
  const std::atomic<bool>& ready_;
  std::function<void()> give_sockets_;
  std::vector<Cidr> trusted_proxies_;
  config::Cluster cluster_settings_;
  std::unique_ptr<activator::Callers> callers_;  // Null while no Service is intercepted.
  proxy::Catalogue catalogue_;
  certs::GatewayTls gateway_tls_;
  config::RouteSet of_file_;
  const config::RouteSet* of_cluster_ = nullptr;  // The controller's, once it has any.
  std::unique_ptr<config::Controller> controller_;
  std::unique_ptr<config::ports::Publisher> publisher_;
};

}  // namespace rouse::app
