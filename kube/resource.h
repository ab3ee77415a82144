#pragma once

#include <string>

namespace rouse::kube {

// A kind of object, as the API's paths name it.
struct Resource {
  std::string group;    // Empty for the core group.
  std::string version;  // Empty if it has yet to be discovered.
  std::string plural;
  std::string fields;  // A field selector, for watching only some: "type=kubernetes.io/tls".
  std::string kind;    // Of a workload. The items of a list need not say.

  // For watching one object.
  [[nodiscard]] Resource named(const std::string& name) const {
    Resource one = *this;
    one.fields = "metadata.name=" + name;
    return one;
  }
  // "deployments.apps".
  [[nodiscard]] std::string text() const { return group.empty() ? plural : plural + "." + group; }
  // "apps/v1".
  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + "/" + version;
  }
  bool operator==(const Resource&) const = default;
};

namespace resources {
inline const Resource config_maps{.version = "v1", .plural = "configmaps"};
inline const Resource namespaces{.version = "v1", .plural = "namespaces"};
inline const Resource cluster_roles{
    .group = "rbac.authorization.k8s.io", .version = "v1", .plural = "clusterroles"};
inline const Resource definitions{
    .group = "apiextensions.k8s.io", .version = "v1", .plural = "customresourcedefinitions"};
inline const Resource leases{.group = "coordination.k8s.io", .version = "v1", .plural = "leases"};
}  // namespace resources

}  // namespace rouse::kube
