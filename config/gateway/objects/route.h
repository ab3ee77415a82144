#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/cluster/problems.h"
#include "config/gateway/objects/object.h"
#include "config/model/route.h"
#include "config/model/route_options.h"

// A route is brought into the model's form when it is parsed, which is once for each version.
namespace rouse::config::gateway {

struct Match {
  Route route;  // Without a host or options. Its regex has not been compiled.
  // Why rouse cannot tell what it matches. `route` then covers all that it might.
  std::string fault;
};

struct BackendRef {
  ObjectRef object;
  uint16_t port = 0;
  uint32_t weight = 1;
  SharedValue<ShareChanges> changes;

  static BackendRef parse(const kube::Json& json, std::string_view own_namespace);
};

struct MirrorFilter {
  BackendRef backend;
  double percent = 100;
};

// What is empty or 0 stays as the request has it.
struct RedirectFilter {
  std::string scheme;
  std::string host;
  uint16_t port = 0;
  std::string path;
  bool whole_path = false;  // Otherwise `path` replaces the prefix.
  uint16_t status = 302;
};

struct Rule {
  std::vector<Match> matches;  // At least one.
  std::vector<BackendRef> backends;
  // Its filters: first those that depend on no backend or listener.
  SharedValue<RouteOptions> options;
  std::vector<MirrorFilter> mirrors;
  std::optional<RedirectFilter> redirect;
  size_t filter_bytes = 0;       // Roughly, of `options`.
  std::optional<Problem> fault;  // Why its requests cannot be treated as it asks.
  bool has_extension = false;    // An ExtensionRef filter, of which rouse knows no kind.
};

// Of any of the four kinds.
struct RouteObject : Object {
  std::vector<ParentRef> parents;
  std::vector<std::string> hosts;  // Sorted, each once, and at least one. An empty one is any.
  std::vector<Rule> rules;
  // The controller, if its status is just what rouse would write for a route without any fault, all
  // of whose parents are that controller's. Nearly every status is, and need not be compared.
  std::string accepted_by;

  static RouteObject parse(Kind its_kind, const kube::Json& json);
  [[nodiscard]] bool is_for_tunnels() const {
    return kind == Kind::tls_route || kind == Kind::tcp_route;
  }
};

// For a Store, which has one kind.
template <Kind OwnKind>
struct RouteOfKind : RouteObject {
  static RouteOfKind parse(const kube::Json& json) { return {RouteObject::parse(OwnKind, json)}; }
};

}  // namespace rouse::config::gateway
