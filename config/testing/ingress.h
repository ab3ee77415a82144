#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "config/controller/translator.h"
#include "config/testing/loading.h"

namespace rouse::config {

inline Loaded load_for_ingresses(const std::string& more, const std::string& cluster = "") {
  return load_text(fmt::format("listeners: [{{address: ':443', tls: {{}}}}]\n"
                               "cluster: {{ingress_class: rouse, {}}}\n{}",
                               cluster, more),
                   test_file);
}

// A cluster's objects, each younger than the last, and what a Translator makes of them.
class TestObjects {
 public:
  explicit TestObjects(const std::string& file = "", const std::string& cluster = "")
      : loaded_(load_for_ingresses(file, cluster)),
        translator_(loaded_.config.value(), loaded_.defaults) {}

  void reload(const std::string& file, const std::string& cluster = "") {
    loaded_ = load_for_ingresses(file, cluster);
    translator_.configure(loaded_.config.value(), loaded_.defaults);
  }

  // Forgets all that is not in the cluster.
  void restart() { translator_ = Translator(loaded_.config.value(), loaded_.defaults); }

  // With the ports http (80) and admin (81).
  kube::Service& service(const std::string& namespace_name, const std::string& name = "web") {
    return services.emplace_back(
        kube::Service{.name = name,
                      .namespace_name = namespace_name,
                      .uid = fmt::format("Service {}/{}", namespace_name, name),
                      .created = next_time(),
                      .ports = {{.name = "http", .number = 80}, {.name = "admin", .number = 81}}});
  }

  // Each place is HOST/PATH, and leads to port 80 of "web".
  kube::Ingress& ingress(const std::string& namespace_name, const std::string& name,
                         const std::vector<std::string>& places = {}) {
    kube::Ingress& ingress =
        ingresses.emplace_back(kube::Ingress{.name = name,
                                             .namespace_name = namespace_name,
                                             .uid = fmt::format("{}/{}", namespace_name, name),
                                             .created = next_time(),
                                             .class_name = "rouse"});
    for (const std::string& place : places) {
      ingress.rules.push_back(rule(place));
    }
    return ingress;
  }

  static kube::Ingress::Rule rule(const std::string& place) {
    const size_t slash = place.find('/');
    return {
        .host = place.substr(0, slash),
        .paths = {{.path = place.substr(slash), .backend = {.service = "web", .port_number = 80}}}};
  }

  const Routing& translate() {
    Snapshot snapshot{
        .is_default_class = is_default_class, .recorded = recorded, .unlisted = unlisted};
    for (const kube::Ingress& ingress : ingresses) {
      snapshot.ingresses.push_back(&ingress);
    }
    for (const kube::Service& service : services) {
      snapshot.services.push_back(&service);
    }
    last = translator_.translate(snapshot, secrets);
    return last.routing;
  }

  // Each as "HOST/PATH SERVICE", sorted. An exact path ends in "$", and an overlay in "+".
  std::vector<std::string> routes() {
    std::vector<std::string> lines;
    for (const auto& [route, action, service, overlay, scope] : translate().routes) {
      const std::array<std::string_view, 3> by_action{service, "404", "503"};
      lines.push_back(fmt::format("{}{}{}{} {}", route.host, route.path, route.exact ? "$" : "",
                                  overlay ? "+" : "", by_action.at(static_cast<size_t>(action))));
    }
    std::ranges::sort(lines);
    return lines;
  }

  // Each as "OBJECT REASON: message".
  std::vector<std::string> problems() {
    translate();
    std::vector<std::string> lines;
    for (const auto& [uid, known] : last.problems.by_uid()) {
      for (const Problem& problem : known.problems) {
        lines.push_back(fmt::format("{} {}: {}", uid, problem.reason, problem.message));
      }
    }
    return lines;
  }

  std::list<kube::Ingress> ingresses;
  std::list<kube::Service> services;
  SecretStates secrets;
  bool is_default_class = false;
  ingress::HostsByNamespace recorded;
  std::set<std::string> unlisted;
  Translation last;

 private:
  std::string next_time() { return fmt::format("{:06}", ++age_); }

  Loaded loaded_;
  Translator translator_;
  int age_ = 0;
};

}  // namespace rouse::config
