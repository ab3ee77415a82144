#include "app/reload/changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "config/cluster/annotations.h"
#include "config/model/config.h"
#include "config/schema/marks.h"

namespace rouse::app {
namespace {

constexpr size_t most_names_in_a_summary = 10;

const config::Service* service_named(const config::Config& config, const std::string& name) {
  const auto found = std::ranges::lower_bound(config.services, name, {}, &config::Service::name);
  return found != config.services.end() && found->name == name ? &*found : nullptr;
}

void add_clause(std::vector<std::string>& clauses, std::string_view verb,
                std::vector<std::string_view> names) {
  if (names.empty()) {
    return;
  }
  const size_t more = names.size() - std::min(names.size(), most_names_in_a_summary);
  names.resize(names.size() - more);
  clauses.push_back(fmt::format("{} {}{}", verb, fmt::join(names, ", "),
                                more == 0 ? "" : fmt::format(" and {} more", more)));
}

std::vector<std::string_view> changed_sections(const config::Config& before,
                                               const config::Config& after) {
  std::vector<std::string_view> names;
  const auto compare = [&](std::string_view name, auto section) {
    if (before.*section != after.*section) {
      names.push_back(name);
    }
  };
  compare("listeners", &config::Config::listeners);
  compare("admin", &config::Config::admin);
  compare("log", &config::Config::log);
  compare("trusted_proxies", &config::Config::trusted_proxies);
  compare("limits", &config::Config::limits);
  compare("timeouts", &config::Config::timeouts);
  compare("cluster", &config::Config::cluster);
  compare("pools", &config::Config::pools);
  return names;
}

}  // namespace

std::vector<std::string> keep_until_restart(config::Config& config, config::Defaults& defaults,
                                            const Settings& running, bool has_cluster) {
  const config::Config& old = *running.config;
  if (old.cluster.serves_tenants() && !config.cluster.serves_tenants()) {
    defaults = running.defaults;  // The new ones were not checked for use by Ingresses.
  }
  std::vector<std::string> names = config::keep_until_restart(config, old, has_cluster);
  if (old.cluster.peers && !config.admin.token_file) {
    config.admin.token_file = old.admin.token_file;  // The peers that are kept need it.
    names.emplace_back("admin.token_file");
  }
  return names;
}

bool needs_new_gpu_metrics(const config::Config& config, const config::Defaults& defaults,
                           const config::Config& running) {
  if (running.cluster.gpu_metrics || !config.cluster.gpu_metrics) {
    return false;
  }
  if (running.cluster.serves_tenants() && config.cluster.serves_tenants() &&
      config::AnnotationReader(defaults, config.cluster).read({}).service.busy.gpu) {
    return true;
  }
  return std::ranges::any_of(config.services, [](const config::Service& service) {
    return service.busy.gpu && std::holds_alternative<config::Kubernetes>(service.driver);
  });
}

bool replaces_backends(const config::Config& before, const config::Config& after) {
  return std::ranges::any_of(before.services, [&after](const config::Service& service) {
    const config::Service* kept = service_named(after, service.name);
    return kept != nullptr && config::replaces_backends(service, *kept);
  });
}

std::string describe_changes(const config::Config& before, const config::Config& after) {
  std::vector<std::string_view> added;
  std::vector<std::string_view> changed;
  std::vector<std::string_view> removed;
  for (const config::Service& service : after.services) {
    if (const config::Service* old = service_named(before, service.name); old == nullptr) {
      added.emplace_back(service.name);
    } else if (*old != service) {
      changed.emplace_back(service.name);
    }
  }
  for (const config::Service& service : before.services) {
    if (service_named(after, service.name) == nullptr) {
      removed.emplace_back(service.name);
    }
  }
  std::vector<std::string> clauses;
  add_clause(clauses, "added", std::move(added));
  add_clause(clauses, "changed", std::move(changed));
  add_clause(clauses, "removed", std::move(removed));
  add_clause(clauses, "new settings in", changed_sections(before, after));
  return fmt::to_string(fmt::join(clauses, "; "));
}

}  // namespace rouse::app
