#include "config/cluster/siblings.h"

namespace rouse::config {

Siblings::Siblings(const Snapshot& snapshot, const Cluster& settings) {
  std::set<std::string_view> known_classes;
  std::set<std::string_view> their_classes;
  bool one_is_default = false;
  for (const kube::IngressClass* each : snapshot.classes) {
    known_classes.insert(each->name);
    if (each->is_rouses && each->name != settings.ingress_class) {
      their_classes.insert(each->name);
      one_is_default = one_is_default || each->is_default;
    }
  }
  for (const kube::Ingress* ingress : snapshot.ingresses) {
    const std::string_view name = ingress->class_name;
    if (name.empty() ? one_is_default : their_classes.contains(name)) {
      add_backends(*ingress);
    } else if (!name.empty() && name != settings.ingress_class && !known_classes.contains(name)) {
      doubtful_namespaces_.insert(ingress->namespace_name);
    }
  }
  for (const kube::Service* service : snapshot.services) {
    // An installation that intercepts nothing does not read who has published a slice.
    if (settings.advertise ? snapshot.slice_holders.foreign.contains(service->uid)
                           : service->intercepted && !their_classes.empty()) {
      services_.emplace(service->namespace_name, service->name);
    }
  }
}

void Siblings::add_backends(const kube::Ingress& ingress) {
  if (ingress.default_backend) {
    services_.emplace(ingress.namespace_name, ingress.default_backend->service);
  }
  for (const kube::Ingress::Rule& rule : ingress.rules) {
    for (const kube::Ingress::Path& path : rule.paths) {
      services_.emplace(ingress.namespace_name, path.backend.service);
    }
  }
}

bool Siblings::serve(const kube::Service& service) const {
  return services_.contains({service.namespace_name, service.name});
}

bool Siblings::serve_in(std::string_view namespace_name) const {
  const auto first = services_.lower_bound({namespace_name, {}});
  return first != services_.end() && first->first == namespace_name;
}

bool Siblings::may_serve_in(std::string_view namespace_name) const {
  return serve_in(namespace_name) || doubtful_namespaces_.contains(namespace_name);
}

}  // namespace rouse::config
