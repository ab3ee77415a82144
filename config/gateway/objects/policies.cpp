#include "config/gateway/objects/policies.h"

#include <utility>

#include "config/formats/formats.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

// Throws format::BadValue.
void parse_backend_validation(const kube::Json& json, BackendTlsPolicy& policy) {
  policy.server_name = format::ServerName::parse(json["hostname"].text());
  for (const kube::Json& each : json["subjectAltNames"].items()) {
    if (const std::string type = each["type"].text(); type == "Hostname") {
      policy.dns_names.push_back(format::NonBlank::parse(each["hostname"].text()));
    } else if (type == "URI") {
      policy.uris.push_back(format::NonBlank::parse(each["uri"].text()));
    } else {
      throw format::BadValue(type, "is not Hostname or URI");
    }
  }
  for (const kube::Json& each : json["caCertificateRefs"].items()) {
    ObjectRef ref = ObjectRef::parse(each, "ConfigMap", {});
    ref.namespace_name = policy.namespace_name;
    policy.authorities.push_back(std::move(ref));
  }
  if (const std::string set = json["wellKnownCACertificates"].text();
      policy.authorities.empty() && set != "System") {
    throw format::BadValue(set, "is not System, the only wellKnownCACertificates that rouse has");
  }
}

}  // namespace

ReferenceGrant ReferenceGrant::parse(const kube::Json& json) {
  ReferenceGrant grant{Object::parse(Kind::reference_grant, json)};
  for (const kube::Json& each : json["spec"]["from"].items()) {
    if (each["group"].text() == api_group) {
      grant.from.push_back(
          {.kind = each["kind"].text(), .namespace_name = each["namespace"].text()});
    }
  }
  grant.to = list_of(json["spec"]["to"],
                     [](const kube::Json& each) { return ObjectRef::parse(each, {}, {}); });
  return grant;
}

BackendTlsPolicy BackendTlsPolicy::parse(const kube::Json& json) {
  BackendTlsPolicy policy{Object::parse(Kind::backend_tls_policy, json)};
  for (const kube::Json& each : json["spec"]["targetRefs"].items()) {
    if (ObjectRef ref = ObjectRef::parse(each, {}, {}); ref.kind == "Service") {
      policy.targets.push_back(
          {.service = std::move(ref.name), .port_name = each["sectionName"].text()});
    }
  }
  try {
    parse_backend_validation(json["spec"]["validation"], policy);
  } catch (const format::BadValue& bad) {
    policy.fault = bad.what();
  }
  return policy;
}

}  // namespace rouse::config::gateway
