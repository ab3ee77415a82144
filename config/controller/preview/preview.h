#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/controller/preview/manifests.h"
#include "config/model/cluster.h"
#include "config/model/fwd.h"
#include "config/read/defaults.h"

namespace rouse::config {

// What an Ingress would be under rouse, compared with what it is under ingress-nginx.
struct Preview {
  enum class Verdict : uint8_t { same, different, not_served };

  ObjectName ingress;
  Verdict verdict = Verdict::same;
  std::vector<std::string> reasons;  // They may hold users' text.
};

// Of each Ingress, by namespace and name, as if all were of rouse's class. The Secrets, and the
// Services that are not among the manifests, are taken to exist and be sound.
std::vector<Preview> preview_ingresses(Manifests manifests, Config config,
                                       const Defaults& defaults);

}  // namespace rouse::config
