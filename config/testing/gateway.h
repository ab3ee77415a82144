#pragma once

#include <fmt/format.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.h"
#include "base/text/yaml.h"
#include "config/testing/gateway_store.h"
#include "config/testing/ingress.h"

namespace rouse::config::gateway {

// A cluster with the class "rouse", and the Service "a/web".
class TestGateways : public TestObjects {
 public:
  explicit TestGateways(const std::string& file = "", const std::string& cluster = "")
      : TestObjects(file, "advertise: 10.0.0.1, gateway_controller: rouse/test, " + cluster) {
    gateway_api = [this] { return store.objects(); };
    apply("GatewayClass /rouse", "controllerName: rouse/test");
    service("a");
  }

  // `uid` is "KIND NAMESPACE/NAME", and the others are the insides of YAML maps. An object that is
  // there already keeps its age and status.
  void apply(const std::string& uid, const std::string& spec, const std::string& annotations = "") {
    std::string_view name = uid;
    const std::string kind(take_until(name, ' '));
    const std::string namespace_name(take_until(name, '/'));
    const auto old = store.written().find(uid);
    nlohmann::json object = old != store.written().end()
                                ? old->second
                                : nlohmann::json{{"kind", kind},
                                                 {"metadata",
                                                  {{"namespace", namespace_name},
                                                   {"name", name},
                                                   {"creationTimestamp", next_time()},
                                                   {"generation", 0}}}};
    object["spec"] = json_of(spec);
    object["metadata"]["annotations"] = json_of(annotations);
    object["metadata"]["generation"] = object["metadata"]["generation"].get<unsigned>() + 1;
    store.put(object);
  }

  // The Gateway "a/g".
  void listen(const std::string& listeners = "{name: l, port: 80, protocol: HTTP}",
              const std::string& more = "") {
    apply("Gateway a/g",
          fmt::format("gatewayClassName: rouse, listeners: [{}], {}", listeners, more));
  }

  // With "a/g" as its parent.
  void route(const std::string& uid,
             const std::string& rules = "{backendRefs: [{name: web, port: 80}]}",
             const std::string& more = "", const std::string& annotations = "") {
    apply(uid, fmt::format("parentRefs: [{{name: g, namespace: a}}], rules: [{}], {}", rules, more),
          annotations);
  }

  // From the kind and namespace `from` to all of a kind in `to`.
  void grant(const std::string& kind, const std::string& from, const std::string& to_kind,
             const std::string& to) {
    apply(
        fmt::format("ReferenceGrant {}/{}-{}", to, from, kind),
        fmt::format("from: [{{group: {}, kind: {}, namespace: {}}}], to: [{{group: '', kind: {}}}]",
                    api_group, kind, from, to_kind));
  }

  std::shared_ptr<const KeyPair> key_pair(const std::string& namespace_name,
                                          const std::string& name) {
    return secrets[{.namespace_name = namespace_name, .name = name}].key_pair =
               std::make_shared<KeyPair>();
  }

  SecretState& config_map(const std::string& namespace_name, const std::string& name) {
    return secrets[{.namespace_name = namespace_name,
                    .name = name,
                    .purpose = SecretUse::Purpose::config_map_authorities}];
  }

  const Report& report() {
    translate();
    return translator().gateway_report();
  }

  // Makes the Services that are asked for, as Kubernetes and the slices' writer would.
  void make_services() {
    for (const OwnedService& owned : std::vector(report().services)) {
      std::erase_if(services,
                    [&owned](const kube::Service& each) { return each.uid == owned.uid; });
      kube::Service& made =
          services.emplace_back(kube::Service::parse(kube::Json::parse(owned.manifest())));
      made.uid = "Service " + owned.name.text();
      made.addresses = {"192.0.2.1"};
      slice_holders.own.insert(made.uid);
    }
  }

  // Once all that differs has been written.
  Status status_of(const std::string& uid) {
    store.write(report(), now);
    return Status::parse(kube::Json::parse(kube::json_text(store.written().at(uid)))["status"]);
  }

  // Each as its reason, after "!" if it is false.
  static std::string reasons(const std::vector<Condition>& conditions) {
    std::string text;
    for (const Condition& each : conditions) {
      text += fmt::format("{}{}{}", text.empty() ? "" : " ", each.status == "True" ? "" : "!",
                          each.reason);
    }
    return text;
  }

  // Of a route or a policy with one parent.
  std::string verdict_on(const std::string& uid) {
    return reasons(status_of(uid).parents.at(0).conditions);
  }

  // Each as "LISTENER HOST/PATH SERVICE", in their order. An exact path ends in "$".
  std::vector<std::string> entries() {
    std::vector<std::string> lines;
    for (const RouteEntry& entry : translate().routes) {
      const Route& match = entry.route;
      std::string to = entry.action == RouteEntry::Action::refuse ? "404" : entry.service;
      if (entry.action == RouteEntry::Action::no_backend) {
        const RouteOptions& options = *match.options;
        to = std::to_string(
            options.fixed_status.value_or(options.split && options.split->invalid > 0 ? 500 : 503));
      }
      lines.push_back(fmt::format("{} {}{}{} {}", entry.scope.substr(entry.scope.rfind('/') + 1),
                                  match.host, match.regex.empty() ? match.path : match.regex,
                                  match.exact ? "$" : "", to));
    }
    return lines;
  }

  RouteOptions options_of(size_t entry) { return *translate().routes.at(entry).route.options; }

  static nlohmann::json json_of(const std::string& inside) {
    const auto fail = [](yaml::Position /*at*/, std::string_view message) {
      throw std::invalid_argument(std::string(message));
    };
    return json_of(*yaml::parse('{' + inside + '}', fail));
  }

  TestStore store;
  WallTime now{};

 private:
  static nlohmann::json json_of(const yaml::Node& node) {
    if (node.kind == yaml::Node::Kind::scalar) {
      if (node.text == "true") {
        return true;
      }
      const auto number = parse_number<unsigned>(node.text);
      return number ? nlohmann::json(*number) : nlohmann::json(node.text);
    }
    nlohmann::json json =
        node.kind == yaml::Node::Kind::map ? nlohmann::json::object() : nlohmann::json::array();
    for (const yaml::Tree& item : node.items) {
      json.push_back(json_of(*item));
    }
    for (const auto& [name, entry] : node.entries) {
      json[name] = json_of(*entry.value);
    }
    return json;
  }
};

}  // namespace rouse::config::gateway
