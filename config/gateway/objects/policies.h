#pragma once

#include <string>
#include <vector>

#include "config/gateway/objects/object.h"

// The objects by which a namespace says how its Services and Secrets may be used.
namespace rouse::config::gateway {

struct ReferenceGrant : Object {
  struct From {
    std::string kind;
    std::string namespace_name;
  };

  std::vector<From> from;     // Only the kinds of Gateway API.
  std::vector<ObjectRef> to;  // Without a name: all of that kind.

  static ReferenceGrant parse(const kube::Json& json);
};

struct BackendTlsPolicy : Object {
  struct Target {
    std::string service;
    std::string port_name;  // Empty: all of its ports.
  };

  std::vector<Target> targets;  // Only the Services.
  std::vector<ObjectRef> authorities;
  std::string server_name;
  std::vector<std::string> dns_names;
  std::vector<std::string> uris;
  std::string fault;  // In what it says by itself.

  static BackendTlsPolicy parse(const kube::Json& json);
};

}  // namespace rouse::config::gateway
