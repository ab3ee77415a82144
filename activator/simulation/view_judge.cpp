#include "activator/simulation/view_judge.h"

#include <algorithm>
#include <utility>

namespace rouse::activator::simulation {

void ViewJudge::judge(Peer& viewer, Audience audience) const {
  Look look{.audience = audience};
  for (const config::Service& service : plan_.services) {
    if (kept_awake(service.name)) {
      look.services.push_back(service.name);
    }
  }
  if (look.services.empty()) {
    return;
  }
  if (plan_.environment) {
    look.environments.emplace_back(Plan::environment_name);
  }
  viewer.look_on_the_side(look, [this, &viewer](const Sight& sight) {
    // Its list of peers may lag.
    if (std::cmp_less(std::ranges::count(sight.peers, "", &PeerStatus::error), peers_.size())) {
      return;
    }
    for (const auto& [name, status] : sight.services) {
      judge_service(viewer, name, status);
    }
    for (const auto& [name, status] : sight.environments) {
      judge_forecast(viewer, name, status);
    }
  });
}

void ViewJudge::judge_service(const Peer& viewer, const std::string& service,
                              const Status& status) const {
  size_t in_flight = 0;
  for (const Peer& peer : peers_) {
    const auto count = static_cast<size_t>(std::ranges::count(peer.services_in_use(), service));
    if (count > 0 && &peer != &viewer) {
      world_.note("view has another peer's request", "{} on {}", service, viewer.name());
    }
    in_flight += count;
  }
  judge_forecast(viewer, service, status);
  world_.require(status.usage.in_flight == in_flight, "{} shows {} of the {} requests of {}",
                 viewer.name(), status.usage.in_flight, in_flight, service);
}

void ViewJudge::judge_forecast(const Peer& viewer, const std::string& name,
                               const Status& status) const {
  world_.require(!status.sleeps_at && !status.doze.due, "{} counts down for {} under a request",
                 viewer.name(), name);
}

bool ViewJudge::kept_awake(const std::string& service) const {
  const auto keeps = [&](const std::string& used) {
    return plan_.environment || workload_of(used) == workload_of(service);
  };
  return std::ranges::any_of(peers_, [&](const Peer& peer) {
    return peer.has_service(service) && std::ranges::any_of(peer.services_in_use(), keeps);
  });
}

}  // namespace rouse::activator::simulation
