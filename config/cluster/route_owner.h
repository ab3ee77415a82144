#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include "kube/annotations.h"
#include "kube/events.h"
#include "kube/ingress_objects.h"

namespace rouse::config {

// An Ingress or a route of Gateway API, as far as its annotations go. It points into the object.
struct RouteOwner {
  std::string_view api_version;
  std::string_view kind;
  std::string_view namespace_name;
  std::string_view name;
  std::string_view uid;
  std::string_view created;
  const kube::Annotations* annotations = nullptr;

  static RouteOwner of(const kube::Ingress& ingress) {
    return {.api_version = "networking.k8s.io/v1",
            .kind = "Ingress",
            .namespace_name = ingress.namespace_name,
            .name = ingress.name,
            .uid = ingress.uid,
            .created = ingress.created,
            .annotations = &ingress.annotations};
  }

  [[nodiscard]] kube::Reference reference() const {
    return {.api_version = std::string(api_version),
            .kind = std::string(kind),
            .namespace_name = std::string(namespace_name),
            .name = std::string(name),
            .uid = std::string(uid)};
  }
  // The oldest has the lowest, and no two have the same.
  [[nodiscard]] auto seniority() const { return std::tuple(created, namespace_name, name, kind); }
};

}  // namespace rouse::config
