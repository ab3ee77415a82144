#include "config/ports/failure_detector.h"

#include <algorithm>
#include <utility>

namespace rouse::config::ports {

Instant Vitals::gone_at() const {
  using enum BeaconWatch::State;
  if (beacon == out) {
    return last_sign;
  }
  if (pod == Pod::ready) {
    return end_of_time;
  }
  const bool has_failed = was_ready && (pod == Pod::absent || (pod == Pod::unready && !stopping));
  if (has_failed || (beacon == refused && pod == Pod::absent)) {
    return last_sign;
  }
  // A replica that starts is unready until the slices list it, and its beacon may be out of reach.
  return beacon == lit ? end_of_time : last_sign + (pod == Pod::absent ? 3s : 20s);
}

FailureDetector::FailureDetector(kube::Cluster& cluster, const Cluster& settings,
                                 std::function<void()> on_change)
    : loop_(cluster.client.loop()), on_change_(std::move(on_change)) {
  if (settings.peers) {
    const ObjectName& service = settings.peers->service;
    peers_.emplace(cluster.watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices,
                                                              service.namespace_name),
                   service.namespace_name,
                   kube::Labels{{kube::EndpointSlice::service_label, service.name}}, on_change_);
  }
}

std::set<std::string> FailureDetector::gone(const std::vector<Replica>& replicas,
                                            const Replica& self) {
  std::erase_if(watched_, [&replicas](const auto& entry) {
    return std::ranges::count(replicas, entry.first, &Replica::id) == 0;
  });
  const Instant now = loop_.now();
  Instant next = end_of_time;
  std::set<std::string> ids;
  for (const Replica& replica : replicas) {
    if (replica.beacon == self.beacon) {
      if (replica.id != self.id) {
        ids.insert(replica.id);
      }
      continue;
    }
    auto& [beacon, vitals] =
        watched_.try_emplace(replica.id, loop_, replica.beacon, on_change_).first->second;
    if (vitals.beacon == BeaconWatch::State::lit || vitals.pod == Vitals::Pod::ready) {
      vitals.last_sign = now;
    }
    vitals.beacon = beacon.state();
    // A container that has restarted has the address of its last run, and the pod is its own now.
    vitals.pod =
        replica.beacon.ip == self.beacon.ip ? Vitals::Pod::absent : pod_at(replica.beacon.ip);
    vitals.was_ready = vitals.was_ready || vitals.pod == Vitals::Pod::ready;
    vitals.stopping = replica.stage != Replica::Stage::serving;
    if (vitals.gone_at() <= now) {
      ids.insert(replica.id);
    } else {
      next = std::min(next, vitals.gone_at());
    }
  }
  timer_.start_at(next);
  return ids;
}

std::map<Ip, std::string> FailureDetector::nodes() const {
  std::map<Ip, std::string> found;
  if (!peers_) {
    return found;
  }
  for (const kube::EndpointSlice* slice : peers_->objects()) {
    for (const kube::EndpointSlice::Endpoint& endpoint : slice->endpoints) {
      if (!endpoint.node.empty()) {
        found.emplace(endpoint.ip, endpoint.node);
      }
    }
  }
  return found;
}

Vitals::Pod FailureDetector::pod_at(const Ip& address) const {
  using enum Vitals::Pod;
  if (!peers_) {
    return absent;
  }
  Vitals::Pod best = peers_->watch().health().listed ? absent : unready;
  for (const kube::EndpointSlice* slice : peers_->objects()) {
    for (const kube::EndpointSlice::Endpoint& endpoint : slice->endpoints) {
      if (endpoint.ip == address) {
        best = std::max(
            {best, endpoint.ready ? ready : unready, endpoint.terminating ? terminating : unready});
      }
    }
  }
  return best;
}

}  // namespace rouse::config::ports
