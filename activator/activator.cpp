#include "activator/activator.h"

#include <algorithm>
#include <utility>

#include "activator/doze/steps.h"
#include "activator/drivers/catalogue.h"
#include "activator/drivers/kubernetes/jobs.h"
#include "activator/peers/cluster_network.h"
#include "activator/peers/peers.h"
#include "activator/peers/status_board.h"
#include "config/model/config.h"
#include "config/route_set.h"
#include "kube/cluster.h"

namespace rouse::activator {
namespace {

constexpr size_t longest_field_manager = 128;

std::unique_ptr<kube::Cluster> connect_if_needed(const config::Config& config, Loop& loop,
                                                 HttpClient& http) {
  const config::Cluster& settings = config.cluster;
  if (!settings.serves_tenants() && !settings.peers &&
      std::ranges::none_of(config.services, [](const config::Service& service) {
        return std::holds_alternative<config::Kubernetes>(service.driver);
      })) {
    return nullptr;
  }
  using enum kube::Watches::Scope;
  return std::make_unique<kube::Cluster>(
      loop, http,
      kube::find_access(settings.kubeconfig, settings.context,
                        kube::Environment::of_this_process()),
      settings.serves_tenants() && settings.namespaces.empty() ? cluster : each_namespace);
}

}  // namespace

Activator::Activator(const std::shared_ptr<const config::Config>& config, Loop& control,
                     std::vector<Executor*> workers, Quota& backend_connections)
    : control_(control),
      http_(control),
      held_bytes_(config->limits.held_bytes),
      cluster_(connect_if_needed(*config, control, http_)),
      busy_sources_(control, http_, cluster_.get(), config->cluster),
      workloads_(control),
      context_{.control = control,
               .workers = std::move(workers),
               .held_bytes = held_bytes_,
               .backend_connections = backend_connections,
               .workloads = workloads_,
               .start_prober =
                   [this](const std::vector<SocketAddress>& addresses, Probe probe,
                          std::function<void(SocketAddress)> on_pass) {
                     return std::make_unique<Prober>(control_, http_, addresses, std::move(probe),
                                                     std::move(on_pass));
                   },
               .open_source =
                   [this](const config::Service& service) {
                     return open_source(
                         service, {.loop = control_, .http = http_, .cluster = cluster_.get()});
                   },
               .needs_driver_at_rest = needs_driver_at_rest},
      registry_(context_),
      viewer_(control, registry_, workloads_) {
  apply(*config);
  workloads_.make_checks = [this](const config::Service& service, config::Protocol protocol) {
    return busy_sources_.make_checks(service, protocol);
  };
  workloads_.start_doze_steps = [this](DozeSteps::Order order,
                                       std::function<void(DozeSteps::Outcome)> on_done) {
    return start_doze_steps(control_, http_, std::move(order), std::move(on_done));
  };
  workloads_.open_jobs = [this](const std::string& environment) {
    return open_jobs(*cluster_, control_, environment);
  };
  if (config->cluster.peers) {
    peers_ = std::make_unique<Peers>(control, make_cluster_network(*cluster_, http_, *config),
                                     workloads_, [this] {
                                       sync_board();
                                       on_lead_change_();
                                     });
    workloads_.peers = peers_.get();
    peers_->connect(viewer_);
    sync_board();
  }
  configure(config::services_of(config));
}

Activator::~Activator() = default;

void Activator::apply(const config::Config& config) {
  if (!cluster_) {
    cluster_ = connect_if_needed(config, control_, http_);
    busy_sources_.connect(cluster_.get());
  }
  if (cluster_ && !board_) {
    open_board(config);
  }
  workloads_.drain_timeout = config.timeouts.drain;
  registry_.configure_pools(config.pools);
}

void Activator::open_board(const config::Config& config) {
  const config::Cluster& settings = config.cluster;
  const std::string installation =
      settings.peers ? settings.peers->service.text()
                     : cluster_->home() + "/" + settings.ingress_class.value_or("");
  const auto send = [this](kube::Request request,
                           std::function<void(std::optional<kube::Error>)> on_done) {
    return cluster_->client.send(
        std::move(request),
        [done = std::move(on_done)](const kube::Reply& reply) { done(reply.error); });
  };
  board_ = std::make_unique<StatusBoard>(
      control_, ("rouse/" + installation).substr(0, longest_field_manager),
      StatusBoard::Io{.look = std::bind_front(&Viewer::look, &viewer_), .send = send});
  context_.on_news = std::bind_front(&StatusBoard::note, board_.get());
  sync_board();
}

void Activator::sync_board() {
  board_->set_leading(leading());
  registry_.announce();
}

bool Activator::synced() const { return registry_.synced() && (!peers_ || peers_->settled()); }

bool Activator::leading() const { return !peers_ || peers_->leading(); }

void Activator::step_down() {
  if (board_) {
    board_->set_leading(false);
  }
  if (peers_) {
    peers_->step_down();
  }
}

bool Activator::delays_exit() const {
  return (peers_ && peers_->delays_exit()) || registry_.delays_exit();
}

}  // namespace rouse::activator
