#include "app/routes.h"

#include <algorithm>
#include <array>
#include <utility>

#include "app/connection_limits.h"
#include "base/process/limits.h"
#include "certs/pem.h"
#include "config/controller/controller.h"
#include "config/model/config.h"
#include "config/ports/publisher.h"

namespace rouse::app {

using config::Routing;

namespace {

bool is_intercepted(const config::PrivatePort& port) {
  return port.traffic != config::PrivatePort::Traffic::gateway;
}

}  // namespace

Routes::Routes(activator::Activator& activator, certs::Keyring& keyring,
               std::list<proxy::Worker>& workers, const std::atomic<bool>& ready,
               std::function<void()> give_sockets)
    : activator_(activator),
      keyring_(keyring),
      workers_(workers),
      ready_(ready),
      give_sockets_(std::move(give_sockets)) {}

void Routes::configure(const std::shared_ptr<const config::Config>& file,
                       const config::Defaults& defaults, std::optional<uint16_t> https_port) {
  const config::Config& config = *file;
  trusted_proxies_ = config.trusted_proxies;
  cluster_settings_ = config.cluster;
  catalogue_.configure({.https_port = https_port});
  of_file_ = config::routes_of(file);
  if (controller_) {
    controller_->configure(config, defaults);
  } else if (config.cluster.serves_tenants()) {
    watch_ingresses(config, defaults);
    if (config.cluster.advertise) {
      open_private_ports();
    }
  }
  publish();
  if (!controller_) {
    of_file_ = {};  // Only a cluster's changes would have it merged again.
  }
}

void Routes::watch_ingresses(const config::Config& config, const config::Defaults& defaults) {
  if (config.cluster.ingress_class) {
    // Until the Ingresses are known, a 404 could be a lie.
    static const config::RouteSet unknown{
        .routes = {{.action = config::RouteEntry::Action::no_backend}}};
    of_cluster_ = &unknown;
  }
  controller_ = std::make_unique<config::Controller>(
      *activator_.cluster(), config, defaults,
      config::SecretReaders{.read_key_pair = certs::read_key_pair,
                            .check_authorities = certs::check_authorities},
      [this](const Routing& routing) {
        keyring_.serve_ingresses(routing.key_pairs);
        of_cluster_ = &routing;
        publish();
      });
  controller_->set_leading(activator_.leading());
  activator_.on_lead_change([this] { controller_->set_leading(activator_.leading()); });
}

void Routes::open_private_ports() {
  const auto on_sockets_change = [this] {
    give_sockets_();
    publish();
  };
  const auto on_holders_change = [this](const config::SliceHolders& holders) {
    controller_->set_slice_holders(holders);
  };
  publisher_ = std::make_unique<config::ports::Publisher>(
      *activator_.cluster(), cluster_settings_, room_for_private_ports(raise_descriptor_limit()),
      config::ports::Publisher::Callbacks{on_sockets_change, on_holders_change});
}

void Routes::close_private_ports() { publisher_.reset(); }

std::vector<proxy::ListenSocket> Routes::private_sockets() const {
  std::vector<proxy::ListenSocket> sockets;
  if (!publisher_) {
    return sockets;
  }
  for (const auto& [number, open] : publisher_->sockets()) {
    config::Listener settings{.address = {.port = number}};
    (is_intercepted(open.port) ? settings.private_port : settings.gateway_port) = open.port.name;
    if (open.port.traffic == config::PrivatePort::Traffic::tunnels) {
      settings.tcp = open.port.target;
    }
    sockets.push_back({.socket = open.socket, .settings = settings});
  }
  return sockets;
}

std::set<std::string> Routes::gateway_services() const {
  std::set<std::string> names;
  if (of_cluster_ == nullptr) {
    return names;
  }
  for (const config::PrivatePort& port : of_cluster_->private_ports) {
    if (!is_intercepted(port)) {
      names.insert(port.service.text());
    }
  }
  return names;
}

Routes::~Routes() {
  activator_.on_lead_change([] {});
}

bool Routes::synced() const {
  return (!controller_ || controller_->synced()) && (!callers_ || callers_->synced());
}

void Routes::watch_callers(const config::RouteSet& routes) {
  const bool intercepts = std::ranges::any_of(routes.private_ports, is_intercepted);
  if (!callers_ && intercepts) {
    const auto on_note = [this](const std::string& name, const std::string& text) {
      if (activator::Service* service =
              text.empty() ? activator_.find_active(name) : activator_.find(name)) {
        service->set_about_callers(text);
      }
    };
    callers_ = activator::Callers::open(
        *activator_.cluster(), cluster_settings_,
        {.leading = [this] { return activator_.leading(); }, .on_note = on_note});
  }
  if (callers_) {
    callers_->configure(routes);
  }
  if (!intercepts) {
    callers_.reset();
  }
}

void Routes::publish() {
  config::RouteSet all = of_cluster_ == nullptr
                             ? of_file_
                             : config::merge(std::array{&std::as_const(of_file_), of_cluster_});
  const auto& services = all.services;
  keyring_.prepare_secrets_of(services);
  activator_.configure(services);
  auto gates = std::make_shared<std::vector<activator::GateSet*>>(services.size());
  std::ranges::transform(activator_.gates(), gates->begin(),
                         [](activator::Gates* each) { return &each->set(); });

  watch_callers(all);
  if (publisher_ && publisher_->set_ports(all.private_ports)) {
    give_sockets_();
  }
  catalogue_.forget_unused();
  const auto make_filters = [this](const config::Route& route) {
    return catalogue_.filters_for(route);
  };
  gateway_tls_.forget_unused();
  const auto make_tls = std::bind_front(&certs::GatewayTls::of, &gateway_tls_);
  proxy::Router router{
      .table = std::make_shared<const proxy::RouteTable>(std::move(all), make_filters, make_tls),
      .gates = std::move(gates),
      .trusted_proxies = trusted_proxies_,
      .ready = &ready_,
      .challenges = &keyring_.acme_challenges(),
      .callers = callers_ ? callers_->check() : nullptr};
  for (proxy::Worker& worker : workers_) {
    worker.set_router(router);
    ++router.worker;
  }
}

}  // namespace rouse::app
