#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "kube/ingress_objects.h"

namespace rouse::config {

inline constexpr size_t largest_manifests = size_t{256} << 20;

// No two of a kind have the same namespace and name. Each has a uid.
struct Manifests {
  std::vector<kube::Ingress> ingresses;
  std::vector<kube::Service> services;
};

// From what kubectl or Helm prints, in UTF-8: JSON, or any number of YAML documents, each an object
// or a list of them. Other kinds are passed over. Throws std::runtime_error with a printable
// message.
Manifests read_manifests(std::string_view text);

}  // namespace rouse::config
