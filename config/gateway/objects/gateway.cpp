#include "config/gateway/objects/gateway.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/text/text.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

std::optional<GatewayListener::Mode> parse_listener_mode(const kube::Json& listener) {
  using enum GatewayListener::Mode;
  const std::string protocol = listener["protocol"].text();
  const std::string tls_mode = text_or(listener["tls"]["mode"], "Terminate");
  if (protocol == "HTTP") {
    return http;
  }
  if (protocol == "TCP") {
    return tcp;
  }
  if (tls_mode == "Terminate" && (protocol == "HTTPS" || protocol == "TLS")) {
    return protocol == "HTTPS" ? https : tls;
  }
  if (tls_mode == "Passthrough" && protocol == "TLS") {
    return passthrough;
  }
  return std::nullopt;
}

std::vector<Kind> kinds_that_fit(GatewayListener::Mode mode) {
  using enum GatewayListener::Mode;
  if (mode == http || mode == https) {
    return {Kind::http_route, Kind::grpc_route};
  }
  return {mode == tcp ? Kind::tcp_route : Kind::tls_route};
}

void parse_allowed_kinds(const std::vector<kube::Json>& named, Gateway::Listener& listener) {
  const std::vector<Kind> fitting = kinds_that_fit(*listener.mode);
  if (named.empty()) {
    listener.kinds = fitting;
  }
  for (const kube::Json& each : named) {
    const std::string name = each["kind"].text();
    const auto kind = std::ranges::find(fitting, name, name_of);
    if (kind == fitting.end() || text_or(each["group"], api_group) != api_group) {
      listener.unfit_kind = name;
    } else if (std::ranges::count(listener.kinds, *kind) == 0) {
      listener.kinds.push_back(*kind);
    }
  }
}

Gateway::Listener::From parse_allowed_namespaces(const kube::Json& json) {
  using enum Gateway::Listener::From;
  const std::string from = text_or(json["from"], "Same");
  if (from == "Selector" && json["selector"]) {
    return selected;
  }
  if (from == "All") {
    return all;
  }
  return from == "Same" ? same : none;
}

std::vector<ObjectRef> parse_secret_refs(const kube::Json& list, std::string_view own_namespace) {
  return list_of(list, [own_namespace](const kube::Json& each) {
    return ObjectRef::parse(each, "Secret", own_namespace);
  });
}

Gateway::Listener parse_gateway_listener(const kube::Json& json, std::string_view own_namespace) {
  const kube::Json allowed = json["allowedRoutes"];
  Gateway::Listener listener{
      .name = json["name"].text(),
      .port = port_in(json["port"]),
      .from = parse_allowed_namespaces(allowed["namespaces"]),
      .selector = kube::LabelSelector::parse(allowed["namespaces"]["selector"])};
  if (listener.port != 0) {
    listener.mode = parse_listener_mode(json);
  }
  if (!listener.mode) {
    return listener;
  }
  using enum GatewayListener::Mode;
  if (listener.mode != tcp) {
    listener.host = to_lower(json["hostname"].text());
  }
  if (listener.mode == https || listener.mode == tls) {
    listener.certificates = parse_secret_refs(json["tls"]["certificateRefs"], own_namespace);
  }
  parse_allowed_kinds(allowed["kinds"].items(), listener);
  return listener;
}

std::optional<Gateway::Validation> parse_validation(const kube::Json& json,
                                                    std::string_view own_namespace) {
  if (!json) {
    return std::nullopt;
  }
  return Gateway::Validation{
      .authorities = parse_secret_refs(json["caCertificateRefs"], own_namespace),
      .required = json["mode"].text() != "AllowInsecureFallback"};
}

}  // namespace

GatewayClass GatewayClass::parse(const kube::Json& json) {
  return {Object::parse(Kind::gateway_class, json), json["spec"]["controllerName"].text(),
          static_cast<bool>(json["spec"]["parametersRef"])};
}

Gateway Gateway::parse(const kube::Json& json) {
  Gateway parsed{Object::parse(Kind::gateway, json)};
  const std::string& own_namespace = parsed.namespace_name;
  const kube::Json spec = json["spec"];
  parsed.class_name = spec["gatewayClassName"].text();
  // The API server refuses two of one name, which would share a scope.
  std::set<std::string> names;
  for (const kube::Json& each : spec["listeners"].items()) {
    if (names.insert(each["name"].text()).second) {
      parsed.listeners.push_back(parse_gateway_listener(each, own_namespace));
    }
  }
  parsed.addresses = list_of(spec["addresses"], [](const kube::Json& each) {
    return Address{.type = text_or(each["type"], "IPAddress"), .value = each["value"].text()};
  });

  const kube::Json frontend = spec["tls"]["frontend"];
  parsed.validation = parse_validation(frontend["default"]["validation"], own_namespace);
  for (const kube::Json& each : frontend["perPort"].items()) {
    parsed.validation_by_port.emplace(port_in(each["port"]),
                                      parse_validation(each["tls"]["validation"], own_namespace));
  }
  parsed.has_backend_certificate =
      static_cast<bool>(spec["tls"]["backend"]["clientCertificateRef"]);

  const kube::Json infrastructure = spec["infrastructure"];
  parsed.has_parameters = static_cast<bool>(infrastructure["parametersRef"]);
  parsed.service_labels = infrastructure["labels"].text_members();
  parsed.service_annotations = infrastructure["annotations"].text_members();
  return parsed;
}

const std::optional<Gateway::Validation>& Gateway::validation_at(uint16_t port) const {
  const auto found = validation_by_port.find(port);
  return found == validation_by_port.end() ? validation : found->second;
}

}  // namespace rouse::config::gateway
