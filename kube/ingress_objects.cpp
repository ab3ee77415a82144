#include "kube/ingress_objects.h"

#include <algorithm>
#include <utility>

#include "base/text/base64.h"
#include "base/text/text.h"

namespace rouse::kube {
namespace {

template <typename Item>
std::vector<Item> parse_each(const Json& list, Item (*parse)(const Json&)) {
  const std::vector<Json> items = list.items();
  std::vector<Item> parsed(items.size());
  std::ranges::transform(items, parsed.begin(), parse);
  return parsed;
}

std::vector<std::string> parse_texts(const Json& list) {
  return parse_each(list, +[](const Json& item) { return item.text(); });
}

std::string parse_balancer_address(const Json& json) {
  return json["ip"].text().empty() ? json["hostname"].text() : json["ip"].text();
}

Ingress::Backend parse_ingress_backend(const Json& json) {
  const Json service = json["service"];
  return {.service = service["name"].text(),
          .port_name = service["port"]["name"].text(),
          .port_number = service["port"]["number"].number().value_or(0)};
}

Ingress::Path parse_ingress_path(const Json& json) {
  return {.path = json["path"].text(),
          .exact = json["pathType"].text() == "Exact",
          .backend = parse_ingress_backend(json["backend"]),
          .implementation_specific = json["pathType"].text() == "ImplementationSpecific"};
}

Ingress::Rule parse_ingress_rule(const Json& json) {
  return {.host = to_lower(json["host"].text()),
          .paths = parse_each(json["http"]["paths"], parse_ingress_path)};
}

Ingress::Tls parse_ingress_tls(const Json& json) {
  return {.hosts = parse_texts(json["hosts"]), .secret = json["secretName"].text()};
}

}  // namespace

Ingress Ingress::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json spec = json["spec"];
  Ingress ingress{
      .name = metadata["name"].text(),
      .namespace_name = metadata["namespace"].text(),
      .uid = metadata["uid"].text(),
      .version = metadata["resourceVersion"].text(),
      .created = metadata["creationTimestamp"].text(),
      .annotations = own_annotations_of(metadata),
      .for_nginx = annotations_under(nginx_annotation_prefix, metadata),
      .for_old_nginx = annotations_under(old_nginx_annotation_prefix, metadata),
      .class_name = spec["ingressClassName"].text(),
      .rules = parse_each(spec["rules"], parse_ingress_rule),
      .tls = parse_each(spec["tls"], parse_ingress_tls),
      .addresses = parse_each(json["status"]["loadBalancer"]["ingress"], parse_balancer_address)};
  if (ingress.class_name.empty()) {
    ingress.class_name = metadata["annotations"]["kubernetes.io/ingress.class"].text();
  }
  if (const Json backend = spec["defaultBackend"]) {
    ingress.default_backend = parse_ingress_backend(backend);
  }
  return ingress;
}

bool Ingress::differs_only_in_status(Ingress other) const {
  other.version = version;
  other.addresses = addresses;
  return other == *this;
}

IngressClass IngressClass::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json mark = metadata["annotations"]["ingressclass.kubernetes.io/is-default-class"];
  return {.name = metadata["name"].text(),
          .is_default = mark.text() == "true",
          .is_rouses = json["spec"]["controller"].text().starts_with("rouse")};
}

SecretData secret_data(const Json& secret) {
  SecretData data = secret["data"].text_members();
  for (auto& [key, value] : data) {
    value = decode_base64(value).value_or("");
  }
  return data;
}

}  // namespace rouse::kube
