#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <list>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "config/controller/translator.h"
#include "config/gateway/objects/objects.h"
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

  // It selects the pods of the workload of the same name.
  kube::Service& selecting(const std::string& namespace_name, const std::string& name = "web") {
    kube::Service& made = service(namespace_name, name);
    made.selector = {{"app", name}};
    return made;
  }

  kube::Service& intercepted(const std::string& namespace_name, const std::string& name = "web") {
    kube::Service& made = selecting(namespace_name, name);
    made.intercepted = true;
    return made;
  }

  WorkloadOutline& workload(const std::string& namespace_name, const std::string& name = "web",
                            const std::string& kind = "Deployment") {
    return workloads.emplace_back(
        WorkloadOutline{.object = {.kind = kind,
                                   .namespace_name = namespace_name,
                                   .name = name,
                                   .uid = fmt::format("{} {}/{}", kind, namespace_name, name)},
                        .labels = {{"app", name}}});
  }

  NamespaceOutline& annotate(const std::string& name, kube::Annotations annotations) {
    return namespaces.emplace_back(NamespaceOutline{
        .name = name,
        .object = {.kind = "Namespace", .namespace_name = name, .uid = "Namespace " + name},
        .annotations = std::move(annotations)});
  }

  static kube::Ingress::Rule rule(const std::string& place) {
    const size_t slash = place.find('/');
    return {
        .host = place.substr(0, slash),
        .paths = {{.path = place.substr(slash), .backend = {.service = "web", .port_number = 80}}}};
  }

  const Routing& translate() {
    const gateway::Objects of_gateways = gateway_api ? gateway_api() : gateway::Objects{};
    Snapshot snapshot{.is_default_class = is_default_class,
                      .recorded = recorded,
                      .unlisted = unlisted,
                      .slice_holders = slice_holders,
                      .home = "rouse",
                      .gateway_api = gateway_api ? &of_gateways : nullptr};
    for (const kube::IngressClass& each : classes) {
      snapshot.classes.push_back(&each);
    }
    for (const NamespaceOutline& each : namespaces) {
      snapshot.namespaces.push_back(&each);
    }
    for (const kube::Ingress& ingress : ingresses) {
      snapshot.ingresses.push_back(&ingress);
    }
    for (const kube::Service& service : services) {
      snapshot.services.push_back(&service);
    }
    for (const std::string& name : translator_.namespaces_in_use(snapshot)) {
      Inventory& inventory = snapshot.inventories[name].edit();
      for (const WorkloadOutline& each : workloads) {
        if (each.object.namespace_name == name) {
          (each.object.kind == "CronJob" ? inventory.cron_jobs : inventory.workloads)
              .push_back(each);
        }
      }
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

  [[nodiscard]] const Translator& translator() const { return translator_; }

  // Throws if there is none.
  Service settings_of(const std::string& name) {
    const auto& all = translate().services;
    return *all.at(static_cast<size_t>(std::ranges::find(all, name, &Service::name) - all.begin()));
  }

  // Both give each as "OBJECT REASON: message".
  std::vector<std::string> problems() { return lines_about(&Translation::problems); }
  std::vector<std::string> unused() { return lines_about(&Translation::unused); }

  std::list<kube::Ingress> ingresses;
  std::list<kube::Service> services;
  std::list<kube::IngressClass> classes;
  std::list<NamespaceOutline> namespaces;
  std::list<WorkloadOutline> workloads;
  SliceHolders slice_holders;
  SecretStates secrets;
  bool is_default_class = false;
  HostsByNamespace recorded;
  std::set<std::string> unlisted;
  std::function<gateway::Objects()> gateway_api;
  Translation last;

 protected:
  std::string next_time() { return fmt::format("{:06}", ++age_); }

 private:
  std::vector<std::string> lines_about(Problems Translation::* kind) {
    translate();
    std::vector<std::string> lines;
    for (const auto& [uid, known] : (last.*kind).by_uid()) {
      for (const Problem& problem : known.problems) {
        lines.push_back(fmt::format("{} {}: {}", uid, problem.reason, problem.message));
      }
    }
    return lines;
  }

  Loaded loaded_;
  Translator translator_;
  int age_ = 0;
};

}  // namespace rouse::config
