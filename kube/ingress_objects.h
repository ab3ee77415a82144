#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/json.h"
#include "kube/objects.h"
#include "kube/resource.h"

// The parts of Kubernetes' objects that the Ingress controller uses.
namespace rouse::kube {

inline constexpr std::string_view nginx_annotation_prefix = "nginx.ingress.kubernetes.io/";
inline constexpr std::string_view old_nginx_annotation_prefix = "ingress.kubernetes.io/";

struct Ingress {
  // A port of a Service, by name or by number. `service` is empty if it is another kind of object.
  struct Backend {
    std::string service;
    std::string port_name;
    unsigned port_number = 0;

    bool operator==(const Backend&) const = default;
  };

  struct Path {
    std::string path;
    bool exact = false;
    Backend backend;
    bool implementation_specific = false;

    // An Ingress may leave it empty.
    [[nodiscard]] std::string_view or_root() const {
      return path.empty() ? std::string_view("/") : path;
    }
    bool operator==(const Path&) const = default;
  };

  struct Rule {
    std::string host;
    std::vector<Path> paths;

    bool operator==(const Rule&) const = default;
  };

  struct Tls {
    std::vector<std::string> hosts;
    std::string secret;

    bool operator==(const Tls&) const = default;
  };

  std::string name;
  std::string namespace_name;
  std::string uid;
  std::string version;
  std::string created;        // RFC 3339 in UTC.
  Annotations annotations;    // rouse's own, without their prefix.
  Annotations for_nginx;      // ingress-nginx's, likewise.
  Annotations for_old_nginx;  // Those under the prefix that it had until 0.9, likewise.

  std::string class_name;  // From the spec, or else the annotation that came before it.
  std::optional<Backend> default_backend;
  std::vector<Rule> rules;
  std::vector<Tls> tls;
  std::vector<std::string> addresses;  // In its status.

  static Ingress parse(const Json& json);
  [[nodiscard]] bool differs_only_in_status(Ingress other) const;
  bool operator==(const Ingress&) const = default;
};

struct IngressClass {
  std::string name;
  bool is_default = false;
  bool is_rouses = false;  // Its controller is some installation of rouse.

  static IngressClass parse(const Json& json);
  bool operator==(const IngressClass&) const = default;
};

// The values of a Secret by their keys, decoded.
using SecretData = std::map<std::string, std::string>;

SecretData secret_data(const Json& secret);

namespace resources {
inline const Resource ingresses{
    .group = "networking.k8s.io", .version = "v1", .plural = "ingresses"};
inline const Resource ingress_classes{
    .group = "networking.k8s.io", .version = "v1", .plural = "ingressclasses"};
inline const Resource tls_secrets{
    .version = "v1", .plural = "secrets", .fields = "type=kubernetes.io/tls"};
// Helm keeps each revision of each release in a Secret, and those are most of a cluster's by size.
inline const Resource secrets_but_releases{
    .version = "v1", .plural = "secrets", .fields = "type!=helm.sh/release.v1"};
}  // namespace resources

}  // namespace rouse::kube
