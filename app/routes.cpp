#include "app/routes.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "config/ingress/controller.h"

namespace rouse::app {

using config::ClosedRoute;
using config::ingress::Routing;

Routes::Routes(activator::Activator& activator, certs::Keyring& keyring,
               std::list<proxy::Worker>& workers)
    : activator_(activator), keyring_(keyring), workers_(workers) {}

void Routes::configure(const config::Config& config, const config::Defaults& defaults,
                       proxy::Router common) {
  common_ = std::move(common);
  of_file_.clear();
  for (const config::Service& service : config.services) {
    of_file_.push_back(std::make_shared<const config::Service>(service));
  }
  if (controller_) {
    controller_->configure(config, defaults);
  } else if (config.cluster.ingress_class) {
    follow_ingresses(config, defaults);
  }
  publish();
}

void Routes::follow_ingresses(const config::Config& config, const config::Defaults& defaults) {
  // Until the Ingresses are known, a 404 could be a lie.
  of_ingresses_ = {.closed = {{.cause = ClosedRoute::Cause::no_backend}}};
  controller_ = std::make_unique<config::ingress::Controller>(
      *activator_.cluster(), config, defaults, certs::read_key_pair,
      [this](const Routing& routing) {
        keyring_.serve_ingresses(routing.key_pairs);
        of_ingresses_ = routing;
        publish();
      });
  controller_->set_leading(activator_.leading());
  activator_.on_lead_change([this] { controller_->set_leading(activator_.leading()); });
}

Routes::~Routes() {
  activator_.on_lead_change([] {});
}

bool Routes::synced() const { return !controller_ || controller_->synced(); }

void Routes::publish() {
  proxy::RouteTable::Services services;
  std::ranges::merge(of_file_, of_ingresses_.services, std::back_inserter(services), {},
                     &config::Service::name, &config::Service::name);
  activator_.configure(services);
  std::vector<activator::Service*> running(services.size());
  std::ranges::transform(services, running.begin(),
                         [this](const auto& service) { return activator_.find(service->name); });

  proxy::Router router = common_;
  router.table =
      std::make_shared<const proxy::RouteTable>(std::move(services), of_ingresses_.closed);
  for (size_t number = 0; proxy::Worker & worker : workers_) {
    router.gates.clear();
    for (activator::Service* service : running) {
      router.gates.push_back(&service->gate(number));
    }
    worker.set_router(router);
    ++number;
  }
}

}  // namespace rouse::app
