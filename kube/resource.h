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

  // "deployments.apps".
  [[nodiscard]] std::string text() const { return group.empty() ? plural : plural + "." + group; }
  // "apps/v1".
  [[nodiscard]] std::string api_version() const {
    return group.empty() ? version : group + "/" + version;
  }
  bool operator==(const Resource&) const = default;
};

}  // namespace rouse::kube
