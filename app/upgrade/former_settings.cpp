#include "app/upgrade/former_settings.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>
#include <string>
#include <utility>

#include "config/load/load.h"
#include "config/load/print.h"
#include "config/model/config.h"
#include "config/schema/marks.h"

namespace rouse::app {
namespace {

std::vector<config::FileVariable>* file_variables_of(config::Service& service) {
  if (auto* process = std::get_if<config::Process>(&service.driver)) {
    return &process->env_files.variables;
  }
  auto* commands = std::get_if<config::Commands>(&service.driver);
  return commands != nullptr ? &commands->env_files.variables : nullptr;
}

config::Service load_former(const std::string& name, const FormerSettings& former) {
  config::Loaded loaded = config::load_settings_in_use(former.yaml);
  if (!loaded.config || loaded.config->services.size() != 1) {
    throw std::runtime_error(
        fmt::format("the backends of {} run with settings that can no longer be read; try again "
                    "once they have stopped: {}",
                    name, loaded.messages.empty() ? "" : loaded.messages.front()));
  }
  config::Service service = std::move(loaded.config->services.front());
  service.needs = former.needs;
  service.pool = former.pool;
  if (!former.speaks_http) {
    service.routes.clear();
  }
  return service;
}

}  // namespace

// What only matters to new requests is left out, with the files and the services that it names.
FormerSettings former_settings_of(const config::Service& service) {
  config::Config alone{.services = {service}};
  config::Service& bare = alone.services.front();
  bare.routes = {config::Route{}};
  bare.route_options = {};
  bare.hold.page = {};
  FormerSettings former{.needs = std::exchange(bare.needs, {}),
                        .pool = std::exchange(bare.pool, {}),
                        .speaks_http = service.speaks_http()};
  if (const auto* variables = file_variables_of(bare)) {
    former.variables = *variables;
  }
  former.yaml = config::to_yaml(std::move(alone));
  return former;
}

config::Config with_former_settings(config::Config config,
                                    const std::vector<Handover::Service>& handed) {
  std::map<std::string, config::Service> services;
  for (config::Service& service : std::exchange(config.services, {})) {
    const std::string name = service.name;
    services.emplace(name, std::move(service));
  }
  for (const Handover::Service& each : handed) {
    if (!each.settings) {
      continue;
    }
    const auto present = services.find(each.name);
    const bool kept = present != services.end();
    config::Service former = kept && former_settings_of(present->second).yaml == each.settings->yaml
                                 ? present->second
                                 : load_former(each.name, *each.settings);
    if (auto* variables = file_variables_of(former)) {
      *variables = each.settings->variables;
    }
    // Only the `resume` that goes with a pause undoes it.
    if (!kept || config::replaces_backends(former, present->second) ||
        (each.state.workload.doze && former.doze != present->second.doze)) {
      services.insert_or_assign(each.name, std::move(former));
    }
  }
  for (auto& [name, service] : services) {
    std::erase_if(service.needs,
                  [&services](const auto& need) { return !services.contains(need); });
    config.services.push_back(std::move(service));
  }
  return config;
}

}  // namespace rouse::app
