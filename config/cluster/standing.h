#pragma once

#include <cstdint>
#include <map>

#include "kube/ingress_objects.h"

namespace rouse::config {

// What has become of a route, the worst first. An Ingress has that of its best route.
enum class Standing : uint8_t {
  not_served,  // It is closed, or another's.
  pending,     // It waits for a Secret that has not been read yet.
  served,
};

using Standings = std::map<const kube::Ingress*, Standing>;

}  // namespace rouse::config
