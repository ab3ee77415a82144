#include "activator/drivers/kubernetes/endpoints.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "base/net/local_addresses.h"
#include "base/text/text.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

auto lasting_containers(const kube::Pod& pod) {
  return pod.containers | std::views::filter([](const kube::Container& container) {
           return container.role != kube::Container::Role::init;
         });
}

// Null if the pod does not say which of its containers takes requests on `port`.
const kube::Container* serving_container(const kube::Pod& pod, uint16_t port) {
  auto containers = lasting_containers(pod);
  for (const kube::Container& container : containers) {
    if (std::ranges::count(container.ports, port, &kube::Port::number) > 0) {
      return &container;
    }
  }
  for (const kube::Container& container : containers) {
    if (container.readiness && container.readiness->port == port) {
      return &container;
    }
  }
  return std::ranges::distance(containers) == 1 ? &containers.front() : nullptr;
}

// Whether the pod has been Ready in the present run of what listens on `port`. A sidecar may have
// crashed since.
bool has_served(const kube::Pod& pod, uint16_t port) {
  const kube::Container* serving = serving_container(pod, port);
  return serving != nullptr ? serving->runs() && pod.ready_changed > serving->running_since
                            : pod.runs() && pod.unready_since_starting();
}

// The kubelet's probe as rouse's own, if passing it once means what it would to the kubelet.
std::optional<Probe> as_direct_probe(const kube::ReadinessProbe& probe, uint16_t serving_port) {
  using enum kube::ReadinessProbe::Kind;
  // A delay before a mere connect is the only sign of how long the warm-up takes.
  if (probe.kind == other || !probe.port || !probe.host.empty() || probe.success_threshold > 1 ||
      (probe.kind == tcp_socket && probe.initial_delay)) {
    return std::nullopt;
  }
  const auto port = probe.port == serving_port ? std::nullopt : probe.port;
  if (probe.kind == tcp_socket) {
    return Probe{.kind = Probe::Kind::connect, .port = port};
  }
  // The kubelet follows a redirect within the pod, and goes by what it finds there.
  return Probe{.kind = Probe::Kind::get,
               .path = probe.path.starts_with('/') ? probe.path : "/" + probe.path,
               .port = port,
               .tls = probe.https,
               .headers = probe.headers,
               .redirect_passes = false};
}

// A mesh's proxy accepts a connection from anyone but the kubelet, before the app listens.
bool is_meshed(const kube::Pod& pod) {
  return pod.in_ambient_mesh || std::ranges::any_of(pod.containers, [](const auto& container) {
           return container.name == "istio-proxy" || container.name == "linkerd-proxy";
         });
}

}  // namespace

void EndpointLister::configure(const config::Service& service) {
  if (Probe probe = probe_for(service); probe != *own_probe_) {
    own_probe_ = SharedValue(std::move(probe));
  }
  own_protocol_ = service.protocol;
  protocol_ = own_protocol_.value_or(config::Protocol::http1);
  has_ready_path_ = service.ready.path.has_value();
  // Early probing is for a faster wake. Elsewhere rouse is a plain proxy, and waits for Ready.
  probes_early_ = service.ready.direct && service.scaled();
  from_tenant_ = service.tenancy.has_value();
}

void EndpointLister::set_app_protocol(std::string_view app_protocol) {
  constexpr std::array http2_names{"kubernetes.io/h2c", "h2c", "http2", "grpc"};
  const bool http2 = std::ranges::count(http2_names, to_lower(app_protocol)) > 0;
  protocol_ = own_protocol_.value_or(http2 ? config::Protocol::http2 : config::Protocol::http1);
  if (own_probe_->protocol != protocol_) {
    own_probe_.edit().protocol = protocol_;
  }
}

std::map<std::string, EndpointLister::Listing> EndpointLister::join_slices(
    const std::string& port_name, const std::vector<const kube::EndpointSlice*>& slices) const {
  std::map<std::string, Listing> listings;
  for (const kube::EndpointSlice* slice : slices) {
    const auto port = std::ranges::find(slice->ports, port_name, &kube::Port::name);
    if (port == slice->ports.end()) {
      continue;
    }
    for (const auto& endpoint : slice->endpoints) {
      if (from_tenant_ && is_local_to_rouse(endpoint.ip)) {
        continue;
      }
      const SocketAddress address{.ip = endpoint.ip, .port = port->number};
      Listing& listing = listings[endpoint.pod_uid.empty() ? address.text() : endpoint.pod_uid];
      if (std::ranges::count(listing.addresses, address) == 0) {
        listing.addresses.push_back(address);
      }
      listing.replica = endpoint.key();
      listing.ready = listing.ready || endpoint.ready;
      listing.terminating = listing.terminating || endpoint.terminating;
    }
  }
  return listings;
}

std::vector<Endpoint> EndpointLister::list(const std::string& port_name,
                                           const std::vector<const kube::EndpointSlice*>& slices,
                                           const std::vector<const kube::Pod*>* pods) {
  std::map<std::string, Listing> listings = join_slices(port_name, slices);
  std::vector<Endpoint> endpoints;
  std::set<std::string> been_ready;
  lapsed_.clear();
  for (const kube::Pod* pod : pods != nullptr ? *pods : std::vector<const kube::Pod*>()) {
    auto entry = listings.extract(pod->uid);
    Listing listing = entry ? std::move(entry.mapped()) : Listing();
    // The kubelet probes the primary address, so Ready vouches for no other.
    std::ranges::sort(listing.addresses, {}, [pod](const SocketAddress& address) {
      return std::pair(address.ip != pod->primary_ip, address);
    });
    if (auto endpoint = endpoint_of(*pod, listing, been_ready)) {
      endpoints.push_back(*std::move(endpoint));
    } else if (!listing.addresses.empty() &&
               (paused_.contains(pod->uid) || has_served(*pod, listing.addresses.front().port))) {
      lapsed_[pod->uid] = listing.addresses.front();
    }
  }
  been_ready_ = std::move(been_ready);
  for (auto& [id, listing] : listings) {
    if (pods == nullptr && listing.ready && !listing.terminating) {
      endpoints.push_back({.id = id,
                           .addresses = std::move(listing.addresses),
                           .probe = *own_probe_,
                           .protocol = protocol_,
                           .replica = std::move(listing.replica)});
    }
  }
  return endpoints;
}

std::optional<Endpoint> EndpointLister::endpoint_of(const kube::Pod& pod, const Listing& listing,
                                                    std::set<std::string>& been_ready) const {
  unsigned restarts = 0;
  for (const kube::Container& container : lasting_containers(pod)) {
    restarts += container.restarts;
  }
  Endpoint endpoint{.id = fmt::format("{}/{}/{}", pod.name, pod.uid, restarts),
                    .addresses = listing.addresses,
                    .protocol = protocol_,
                    .replica = pod.uid};
  const bool ready = pod.ready && listing.ready;
  endpoint.routed = ready;
  const bool was_ready = been_ready_.contains(endpoint.id);
  if (ready || was_ready) {
    been_ready.insert(endpoint.id);
  }
  if (endpoint.addresses.empty() || listing.terminating || !pod.live()) {
    return std::nullopt;
  }

  if (!probed_) {
    return ready ? std::optional(std::move(endpoint)) : std::nullopt;
  }

  const uint16_t port = endpoint.addresses.front().port;
  if (ready) {
    endpoint.probe = probe_when_ready(pod, port);
    return endpoint;
  }
  const bool starting = !was_ready && !pod.unready_since_starting();
  if (probes_early_ && pod.runs() && (starting || paused_.contains(pod.uid))) {
    endpoint.probe = probe_before_ready(pod, port);
  }
  if (is_meshed(pod) && endpoint.probe && endpoint.probe->kind == Probe::Kind::connect) {
    return std::nullopt;
  }
  return endpoint.probe ? std::optional(std::move(endpoint)) : std::nullopt;
}

// A container without a probe is Ready as soon as it runs, which is before it listens.
std::optional<Probe> EndpointLister::probe_when_ready(const kube::Pod& pod, uint16_t port) const {
  const kube::Container* serving = serving_container(pod, port);
  const bool vouched_for = serving != nullptr && serving->readiness;
  Probe probe = *own_probe_;
  probe.via_proxy = probe.kind == Probe::Kind::connect && is_meshed(pod);
  return vouched_for && !has_ready_path_ ? std::nullopt : std::optional(std::move(probe));
}

// Empty if Kubernetes must be waited for.
std::optional<Probe> EndpointLister::probe_before_ready(const kube::Pod& pod, uint16_t port) const {
  const kube::Container* serving = serving_container(pod, port);
  const auto has_own_say = [&](const kube::Container& container) {
    return (container.startup_probe && !paused_.contains(pod.uid)) ||
           (container.readiness && &container != serving);
  };
  if (pod.readiness_gates || std::ranges::any_of(lasting_containers(pod), has_own_say)) {
    return std::nullopt;
  }
  if (has_ready_path_ || serving == nullptr || !serving->readiness) {
    return *own_probe_;
  }
  return as_direct_probe(*serving->readiness, port);
}

}  // namespace rouse::activator
