#pragma once

#include <list>
#include <memory>

#include "activator/activator.h"
#include "certs/keyring.h"
#include "config/defaults.h"
#include "proxy/worker.h"

namespace rouse::config::ingress {
class Controller;
}

namespace rouse::app {

// Joins the file's services with those of Ingresses, and keeps the activator, the listeners'
// certificates and every worker's router in step with them. It lives on the control loop.
class Routes : NonCopyable {
 public:
  Routes(activator::Activator& activator, certs::Keyring& keyring,
         std::list<proxy::Worker>& workers);
  ~Routes();

  // Gives each worker a router, which is `common` with the routes filled in.
  void configure(const config::Config& config, const config::Defaults& defaults,
                 proxy::Router common);

  // Whether the workers have been sent all that the cluster had at the start.
  [[nodiscard]] bool synced() const;

 private:
  void follow_ingresses(const config::Config& config, const config::Defaults& defaults);
  void publish();

  activator::Activator& activator_;
  certs::Keyring& keyring_;
  std::list<proxy::Worker>& workers_;
  proxy::Router common_;
  proxy::RouteTable::Services of_file_;
  config::ingress::Routing of_ingresses_;
  std::unique_ptr<config::ingress::Controller> controller_;
};

}  // namespace rouse::app
