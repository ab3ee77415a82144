#pragma once

#include "kube/resource.h"

// The kinds of workload that rouse finds without being told.
namespace rouse::kube::resources {

inline const Resource deployments{
    .group = "apps", .version = "v1", .plural = "deployments", .kind = "Deployment"};
inline const Resource stateful_sets{
    .group = "apps", .version = "v1", .plural = "statefulsets", .kind = "StatefulSet"};

}  // namespace rouse::kube::resources
