#include "config/controller/translator.h"

#include <utility>

#include "config/cluster/intercept/interceptor.h"
#include "config/cluster/round.h"
#include "config/cluster/unused.h"
#include "config/cluster/workloads/environments.h"
#include "config/model/config.h"

namespace rouse::config {

Translator::Translator(const Config& config, const Defaults& defaults)
    : settings_(config.cluster), readings_(defaults, config.cluster), service_maker_(config.pools) {
  if (settings_.ingress_class) {
    ingresses_.emplace(config);
  }
  if (settings_.gateway_controller) {
    gateways_.emplace(settings_);
  }
}

void Translator::configure(const Config& config, const Defaults& defaults) {
  Translator fresh(config, defaults);
  if (ingresses_) {
    fresh.ingresses_->inherit_hosts(*ingresses_, config);
  }
  *this = std::move(fresh);
}

std::set<std::string> Translator::namespaces_in_use(const Snapshot& snapshot) const {
  std::set<std::string> names;
  if (gateways_) {
    names = gateways_->namespaces_in_use(snapshot);
  }
  for (const kube::Ingress* ingress : snapshot.ingresses) {
    if (ingresses_ && ingresses_->serves(*ingress, snapshot)) {
      names.insert(ingress->namespace_name);
    }
  }
  for (const kube::Service* service : snapshot.services) {
    if (settings_.advertise &&
        (service->intercepted || snapshot.slice_holders.own.contains(service->uid))) {
      names.insert(service->namespace_name);
    }
  }
  for (const NamespaceOutline* outline : snapshot.namespaces) {
    if (asks_to_sleep(*outline)) {
      names.insert(outline->name);
    }
  }
  return names;
}

Translation Translator::translate(const Snapshot& snapshot, const SecretStates& secrets,
                                  Problems problems) {
  Translation translation{.problems = std::move(problems)};
  readings_.begin_round();
  Targeter targeter(snapshot.services);
  Workloads workloads(snapshot);
  Siblings siblings(snapshot, settings_);
  if (gateways_) {
    gateways_->add_siblings(snapshot, targeter, siblings);
  }
  SecretFinder finder(secrets, translation.secrets, translation.problems);
  const Round round{.readings = readings_,
                    .targeter = targeter,
                    .workloads = workloads,
                    .siblings = siblings,
                    .secrets = finder,
                    .problems = translation.problems};

  std::optional<ingress::IngressSource::Plan> plan;
  if (ingresses_) {
    plan.emplace(ingresses_->plan(snapshot, round, translation));
  }
  if (gateways_) {
    gateways_->plan(snapshot, round, secrets, translation);
  }
  if (settings_.advertise) {
    Interceptor(round, translation.routing).add_all(snapshot);
  }
  Environments environments(snapshot, round);
  translation.routing.services = service_maker_.make(round, environments);
  translation.routing.left_out = environments.left_out();
  if (plan) {
    ingresses_->finish(*plan, secrets, translation);
  }
  if (gateways_) {
    gateways_->finish();
  }

  translation.missing_ports = targeter.missing();
  translation.unused = find_unused(snapshot, settings_, round, environments);
  // Objects go in any order there, and Kubernetes takes no new Event.
  for (const NamespaceOutline* outline : snapshot.namespaces) {
    if (outline->terminating) {
      translation.problems.forget_namespace(outline->name);
      translation.unused.forget_namespace(outline->name);
    }
  }
  readings_.end_round();
  return translation;
}

}  // namespace rouse::config
