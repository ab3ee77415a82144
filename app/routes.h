#pragma once

#include <list>
#include <memory>

#include "activator/activator.h"
#include "activator/callers/callers.h"
#include "certs/keyring.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "config/read/defaults.h"
#include "config/route_set.h"
#include "proxy/filters/catalogue.h"
#include "proxy/worker.h"

namespace rouse::config {
class Controller;
}

namespace rouse::app {

// Merges the routes and services of every source, and keeps the activator, the listeners'
// certificates and every worker's router in step with them. It lives on the control loop.
class Routes : NonCopyable {
 public:
  Routes(activator::Activator& activator, certs::Keyring& keyring,
         std::list<proxy::Worker>& workers, const std::atomic<bool>& ready);
  ~Routes();

  // Gives each worker a router. `https_port` is that of the first TLS listener.
  void configure(const config::Config& config, const config::Defaults& defaults,
                 std::optional<uint16_t> https_port);

  // Whether the workers have been sent all that the cluster had at the start.
  [[nodiscard]] bool synced() const;

 private:
  void watch_ingresses(const config::Config& config, const config::Defaults& defaults);
  void publish();
  void watch_callers(const config::RouteSet& routes);

  activator::Activator& activator_;
  certs::Keyring& keyring_;
  std::list<proxy::Worker>& workers_;
  const std::atomic<bool>& ready_;
  std::vector<Cidr> trusted_proxies_;
  config::Cluster cluster_settings_;
  std::unique_ptr<activator::Callers> callers_;  // Null while there is no private port.
  proxy::Catalogue catalogue_;
  config::RouteSet of_file_;
  config::RouteSet of_ingresses_;
  std::unique_ptr<config::Controller> controller_;
};

}  // namespace rouse::app
