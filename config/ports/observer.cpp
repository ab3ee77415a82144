#include "config/ports/observer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log/log.h"
#include "config/controller/watch_health.h"
#include "config/ports/slice_format.h"
#include "config/ports/sockets.h"

namespace rouse::config::ports {
namespace {

// Another replica may have seen a new Service sooner than this one.
constexpr Duration grace_without_service = 1s;
// A Service that has opted out gets its ports back once it is known to have a slice.
constexpr Duration grace_without_ports = 10s;
// A connection may bring one more request after its port has closed.
constexpr Duration routes_linger = 2 * port_linger;

}  // namespace

Observer::Role Observer::Role::parse(const kube::Json& json) {
  const kube::Json metadata = json["metadata"];
  return {.name = metadata["name"].text(),
          .uid = metadata["uid"].text(),
          .terminating = static_cast<bool>(metadata["deletionTimestamp"])};
}

Observer::Scope::Scope(Observer& observer, kube::Watches& watches, const std::string& name)
    : slices(watches.store<kube::EndpointSlice>(kube::resources::endpoint_slices, name)),
      services(watches.store<kube::Service>(kube::resources::services, name)),
      own_slices(slices, name,
                 {{kube::EndpointSlice::manager_label, kube::EndpointSlice::own_manager}},
                 observer.on_change_),
      all_slices(slices, name, kube::everything(),
                 [&observer] {
                   if (observer.awaits_pods_) {
                     observer.on_change_();
                   }
                 }),
      all_services(services, name, kube::everything(), observer.on_change_) {}

Observer::Observer(kube::Cluster& cluster, const Cluster& settings, std::string installation,
                   std::function<void()> on_change)
    : loop_(cluster.client.loop()),
      address_(settings.advertise.value_or(Ip())),
      installation_(std::move(installation)),
      on_change_(std::move(on_change)),
      owner_name_(settings.slice_owner.value_or("")) {
  for (const std::string& name : settings.namespaces) {
    scopes_.try_emplace(name, *this, cluster.watches, name);
  }
  if (scopes_.empty()) {
    scopes_.try_emplace("", *this, cluster.watches, "");
  }
  if (settings.slice_owner) {
    const kube::Resource role = kube::resources::cluster_roles.named(owner_name_);
    owner_.emplace(cluster.watches.store<Role>(role, ""), kube::everything(), on_change_);
  }
}

std::vector<const kube::Watch*> Observer::watches() const {
  std::vector<const kube::Watch*> all;
  for (const auto& [name, scope] : scopes_) {
    all.push_back(&scope.slices);
    all.push_back(&scope.services);
  }
  if (owner_) {
    all.push_back(&owner_->watch());
  }
  return all;
}

bool Observer::answered() const {
  return std::ranges::all_of(watches(),
                             [](const kube::Watch* watch) { return has_answered(*watch); });
}

bool Observer::up_to_date() const {
  return std::ranges::all_of(watches(), [](const kube::Watch* watch) {
    return !watch->health().error || watch->health().refused;
  });
}

Observer::Scope& Observer::scope_of(const std::string& namespace_name) {
  return scopes_.at(scopes_.contains("") ? "" : namespace_name);
}

const kube::Service* Observer::find_service(const ObjectName& name) {
  return scope_of(name.namespace_name).services.find(name.namespace_name, name.name);
}

Observer::Findings Observer::observe(const std::vector<PrivatePort>& ports) {
  Findings findings{.view = {.owner = find_owner(), .family = kube::family_of(address_)}};
  awaits_pods_ = false;
  steady_pods_.begin_round(loop_.now());
  for (const auto& [name, scope] : scopes_) {
    if (!scope.slices.health().listed || !scope.services.health().listed) {
      findings.view.unknown_namespaces.insert(name);
      continue;
    }
    for (const kube::EndpointSlice* slice : scope.own_slices.objects()) {
      add_slice(*slice, findings);
    }
  }
  for (const PrivatePort& port : ports) {
    add_port(port, findings);
  }
  timer_.start_at(std::min({mark_abandoned(findings.view), add_former_holders(findings.holders),
                            steady_pods_.review_at()}));
  return findings;
}

View::Owner Observer::find_owner() {
  if (!owner_) {
    return {};
  }
  if (const kube::Watch::Health& health = owner_->watch().health(); !health.listed) {
    if (health.error && !std::exchange(told_of_owner_, true)) {
      Log().warn("rouse's EndpointSlices would outlast an uninstall: {}", health.error->message);
    }
    return {};
  }
  const std::vector<const Role*> found = owner_->objects();
  if (found.empty() || found.front()->terminating) {
    return {.kind = View::Owner::Kind::gone};
  }
  return {.kind = View::Owner::Kind::cluster_role, .name = owner_name_, .uid = found.front()->uid};
}

// False if it is not this installation's.
bool Observer::add_slice(const kube::EndpointSlice& slice, Findings& findings) {
  const ObjectName name{slice.namespace_name, service_of_slice(slice.name)};
  if (name.name.empty()) {
    return false;
  }
  const kube::Service* service = find_service(name);
  const std::string installation = installation_of(slice);
  if (installation.empty() || installation == installation_) {
    const auto added = findings.view.slices.emplace(name, read_slice(slice)).first;
    // Whoever may write a slice could name another namespace's Service in it.
    if (service != nullptr && service->uid == added->second.content.service_uid) {
      findings.holders.own.insert(service->uid);
    }
    return true;
  }
  if (service != nullptr && service->intercepted) {
    findings.holders.foreign.insert(service->uid);
    findings.problems.add(
        reference_to(*service), "InterceptedByAnother",
        fmt::format("the installation of rouse with the ConfigMap {} leaves it to the one with {}; "
                    "if that one has gone, delete the EndpointSlice {}",
                    installation_, installation, slice.name));
  }
  return false;
}

void Observer::add_port(const PrivatePort& port, Findings& findings) {
  const ObjectName& name = port.service;
  View& view = findings.view;
  if (!view.services.contains(name)) {
    const Scope& scope = scope_of(name.namespace_name);
    const kube::Service* service = find_service(name);
    if (service == nullptr || service->uid != port.service_uid || !scope.slices.health().listed ||
        !can_serve(*service, findings.problems)) {
      return;
    }
    // It may have lost the label that own_slices goes by.
    if (const auto* slice = scope.slices.find(name.namespace_name, slice_name_for(name.name));
        slice != nullptr && !view.slices.contains(name) && !add_slice(*slice, findings)) {
      if (port.traffic == PrivatePort::Traffic::gateway) {
        findings.holders.foreign.insert(service->uid);
        findings.problems.add(
            reference_to(*service), "ServedByAnother",
            fmt::format("the installation of rouse with the ConfigMap {} has the same "
                        "cluster.gateway_controller; if it has gone, delete the EndpointSlice {}",
                        installation_of(*slice), slice->name));
      }
      return;
    }
    if (view.owner.kind == View::Owner::Kind::gone) {
      findings.problems.add(
          reference_to(*service), "SliceNotWritten",
          fmt::format("rouse makes no EndpointSlice while the ClusterRole {}, which "
                      "cluster.slice_owner names, does not exist",
                      owner_name_));
    }
    awaits_pods_ = awaits_pods_ || port.leaving;
    view.services[name] = {
        .uid = port.service_uid,
        .handed_back = port.leaving && (!view.slices.contains(name) || has_steady_pod(name)),
        .of_gateway = port.traffic == PrivatePort::Traffic::gateway};
  }
  view.services.at(name).ports.push_back(
      {.name = port.port_name, .app_protocol = port.app_protocol});
}

bool Observer::can_serve(const kube::Service& service, Problems& problems) const {
  const std::string_view family = address_.is_v4() ? "IPv4" : "IPv6";
  if (!service.families.empty() &&
      std::ranges::count(service.families, kube::family_of(address_)) == 0) {
    problems.add(reference_to(service), "NotIntercepted",
                 fmt::format("it gets no calls: rouse's replicas have {0} addresses, and it has no "
                             "{0} address",
                             family));
    return false;
  }
  if (service.node_local) {
    problems.add(reference_to(service), "NotIntercepted",
                 "it gets no calls: rouse cannot keep a call on the caller's node, as "
                 "internalTrafficPolicy: Local demands");
    return false;
  }
  if (service.families.size() > 1) {
    problems.add(reference_to(service), "PartlyIntercepted",
                 fmt::format("only its {} address gets calls, since rouse's replicas are listed "
                             "by one address each",
                             family));
  }
  return true;
}

bool Observer::has_steady_pod(const ObjectName& service) {
  const Slices::Selection listed(scope_of(service.namespace_name).slices, service.namespace_name,
                                 {{kube::EndpointSlice::service_label, service.name}}, [] {});
  return std::ranges::any_of(listed.objects(), [this](const kube::EndpointSlice* slice) {
    return service_of_slice(slice->name).empty() && slice->family == kube::family_of(address_) &&
           steady_pods_.has_steady_pod(*slice);
  });
}

// Returns when the next one will be.
Instant Observer::mark_abandoned(View& view) {
  const Instant now = loop_.now();
  Instant next = end_of_time;
  auto earlier = std::exchange(unwanted_since_, {});
  for (auto& [name, slice] : view.slices) {
    if (view.services.contains(name)) {
      continue;
    }
    unwanted_since_.insert(earlier.extract(name));
    const kube::Service* service = find_service(name);
    const bool is_its_own = service != nullptr && service->uid == slice.content.service_uid;
    const Instant due = unwanted_since_.try_emplace(name, now).first->second +
                        (is_its_own ? grace_without_ports : grace_without_service);
    // Callers of a Service that was made again would be sent to a port that has closed.
    slice.abandoned = due <= now || (service != nullptr && !is_its_own && !service->intercepted);
    next = slice.abandoned ? next : std::min(next, due);
  }
  return next;
}

// A Service keeps its routes for a while after its slice. Returns when the next one loses them.
Instant Observer::add_former_holders(SliceHolders& holders) {
  const Instant now = loop_.now();
  for (auto& [uid, until] : held_until_) {
    until = std::min(until, now + routes_linger);
  }
  for (const std::string& uid : holders.own) {
    held_until_[uid] = end_of_time;
  }
  std::erase_if(held_until_, [&](const auto& entry) {
    return entry.second <= now || holders.foreign.contains(entry.first);
  });
  Instant next = end_of_time;
  for (const auto& [uid, until] : held_until_) {
    holders.own.insert(uid);
    next = std::min(next, until);
  }
  return next;
}

}  // namespace rouse::config::ports
