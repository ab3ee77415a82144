#include "config/rules/rules.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "config/model/cluster.h"
#include "config/model/service.h"
#include "config/rules/parts.h"
#include "config/schema/schema.h"

namespace rouse::config {

void Rules::apply(const Node& effective, const Node& written) {
  check_listeners(effective);
  check_cluster(effective);
  if (config_.services.empty()) {
    if (!report_.has_errors() && !config_.cluster.serves_tenants()) {
      report_.warn(effective.closest("services").position, {},
                   "there are no services, so every request gets 404");
    }
    return;
  }
  std::vector<Subject> subjects;
  auto entry = effective.closest("services").entries.begin();
  auto own = written.closest("services").entries.begin();
  for (Service& service : config_.services) {
    subjects.push_back(
        {.service = service, .node = *(entry++)->second.value, .own = *(own++)->second.value});
    reached_otherwise_.insert(service.needs.begin(), service.needs.end());
    // What an annotation names is a Service, for the translator to find.
    if (source_ == Source::file) {
      note_shares(subjects.back());
    }
  }
  for (const Subject& subject : subjects) {
    check_options(subject.service.route_options, {.node = subject.node, .prefix = ""});
    check_routes(subject);
    check_quiet(subject);
    check_awake(subject);
    if (std::ranges::count_if(driver_keys, [&](auto key) { return subject.node.find(key); }) == 1) {
      std::visit([&](auto& driver) { check_driver(subject, driver); }, subject.service.driver);
    }
    check_ready(subject);
    check_scale(subject);
    check_doze(subject);
    check_backend_tls(subject);
    check_http_settings(subject);
    check_tunnel_options(subject);
  }
  if (source_ == Source::file) {
    const bool reads_bodies =
        std::ranges::any_of(routes_, [](const auto& route) { return !route.first.models.empty(); });
    for (const Subject& subject : subjects) {
      check_shares(subject, written.closest("services"));
      if (!reads_bodies && !report_.has_errors()) {
        warn_of_no_effect(subject, "rewrite.model", "on bodies, since no route has a model");
      }
    }
  }
  check_health_paths(effective);
}

void Rules::check_cluster(const Node& root) {
  const Cluster& cluster = config_.cluster;
  if (const Node* node = root.find("cluster"); node == nullptr || !is_sound(*node)) {
    return;
  }
  if (cluster.publish &&
      cluster.publish->service.has_value() == cluster.publish->address.has_value()) {
    fail(root, "cluster.publish", R"(takes either "service" or "address")");
  }
  if (cluster.peers && !config_.admin.token_file) {
    fail(root, "cluster.peers", "needs admin.token_file, by which replicas know each other");
  }
  if (cluster.gateway_controller && !cluster.advertise) {
    fail(root, "cluster.gateway_controller",
         "needs cluster.advertise, by which the Service of a Gateway leads to this replica");
  }
  if (const Node* type = root.find("cluster")->find("gateway_service_type");
      type != nullptr && !cluster.gateway_controller &&
      cluster.gateway_service_type != Cluster().gateway_service_type) {
    report_.warn(type->position, "cluster.gateway_service_type",
                 "has no effect without gateway_controller");
  }
  if (!cluster.namespaces.empty() && !cluster.serves_tenants()) {
    report_.warn(root.closest("cluster.namespaces").position, "cluster.namespaces",
                 "has no effect without ingress_class or advertise");
  }
  for (const auto& [path, set] : {std::pair{"cluster.shared_hosts", !cluster.shared_hosts.empty()},
                                  std::pair{"cluster.nginx_defaults", cluster.nginx_defaults},
                                  std::pair{"cluster.publish", cluster.publish.has_value()}}) {
    if (set && !cluster.ingress_class) {
      report_.warn(root.closest(path).position, path, "has no effect without ingress_class");
    }
  }
}

void Rules::fail(const Node& from, std::string_view path, std::string_view message) {
  report_.error(from.closest(path).position, path, message);
}

void Rules::warn_of_no_effect(const Subject& subject, std::string_view path, std::string_view why) {
  if (const Node* node = subject.own.find(path)) {
    report_.warn(node->position, path, fmt::format("has no effect {}", why));
  }
}

void apply_rules(Reading& reading, const Node& effective, const Node& written,
                 const SourceFiles& files, Diagnostics& diagnostics) {
  Rules(reading, files, diagnostics).apply(effective, written);
}

}  // namespace rouse::config
