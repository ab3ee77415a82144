#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "config/cluster/route_owner.h"
#include "config/gateway/objects/status.h"
#include "kube/annotations.h"
#include "kube/events.h"
#include "kube/json.h"
#include "kube/labels.h"
#include "kube/resource.h"

namespace rouse::config::gateway {

enum class Kind : uint8_t {
  gateway_class,
  gateway,
  http_route,
  grpc_route,
  tls_route,
  tcp_route,
  reference_grant,
  backend_tls_policy,
};

std::string_view name_of(Kind kind);
kube::Resource resource_of(Kind kind);

// What the objects of Gateway API have in common. Each kind can be kept in a kube::Store.
struct Object {
  Kind kind = Kind::gateway;
  unsigned generation = 0;
  uint64_t created_rank = 0;  // The digits of `created`, which sort as it does, and sooner.
  std::string name;
  std::string namespace_name;
  std::string uid;
  std::string version;
  std::string created;            // RFC 3339 in UTC.
  kube::Annotations annotations;  // rouse's own, without their prefix.
  Status status;

  static Object parse(Kind its_kind, const kube::Json& json);

  [[nodiscard]] RouteOwner as_owner() const;
  [[nodiscard]] kube::Reference reference() const { return as_owner().reference(); }
  // The API server counts each change of the spec as a generation.
  [[nodiscard]] bool differs_only_in_status(const Object& other) const {
    return uid == other.uid && generation != 0 && generation == other.generation &&
           annotations == other.annotations;
  }
  // Every change gives a new version, and a status can be written only to the latest.
  bool operator==(const Object& other) const {
    return uid == other.uid && version == other.version;
  }
};

bool is_senior(const Object* a, const Object* b);

template <typename Derived>
std::vector<const Derived*> oldest_first(std::vector<const Derived*> objects) {
  std::ranges::sort(objects, is_senior);
  return objects;
}

// Names a backend, a Secret or a ConfigMap.
struct ObjectRef {
  std::string kind;  // With its group, unless that is the core: "Bucket.example.com".
  std::string namespace_name;
  std::string name;

  static ObjectRef parse(const kube::Json& json, std::string_view usual_kind,
                         std::string_view own_namespace);
  // For a message: the Secret "shop/tls".
  [[nodiscard]] std::string text() const;
  bool operator==(const ObjectRef&) const = default;
};

}  // namespace rouse::config::gateway
