#include "app/cli/service_filter.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "config/diagnostics.h"

namespace rouse::app {
namespace {

std::string_view without_its_port(std::string_view name) { return name.substr(0, name.rfind(':')); }

bool stands_for(std::string_view name, const ServiceView& service) {
  return name == service.name || name == without_its_port(service.name) ||
         (!name.empty() && name == service.environment);
}

[[noreturn]] void refuse_unknown_service(std::string_view name,
                                         std::span<const ServiceView> services) {
  const bool has_port = name != without_its_port(name);
  std::set<std::string_view> known;
  for (const ServiceView& service : services) {
    known.insert(has_port ? std::string_view(service.name) : without_its_port(service.name));
    known.insert(service.environment);
  }
  known.erase("");
  known.erase(name);
  throw AdminClient::Refusal(fmt::format(
      "no service is called {}{}", config::quote(name),
      services.empty() ? "; rouse has none"
                       : config::suggest(name, std::vector(known.begin(), known.end()))));
}

}  // namespace

std::string full_name_of(std::string_view name, std::span<const ServiceView> services) {
  std::vector<std::string_view> ports;
  for (const ServiceView& service : services) {
    if (service.name == name) {
      return service.name;
    }
    if (without_its_port(service.name) == name) {
      ports.emplace_back(service.name);
    }
  }
  if (ports.empty()) {
    refuse_unknown_service(name, services);
  }
  if (ports.size() > 1) {
    throw AdminClient::Refusal(
        fmt::format("{} has several ports; name one of {}", name, fmt::join(ports, ", ")));
  }
  return std::string(ports.front());
}

bool ServiceFilter::admits(const ServiceView& service) const {
  const auto is_its_name = [&service](const std::string& name) {
    return stands_for(name, service);
  };
  return (names.empty() || std::ranges::any_of(names, is_its_name)) &&
         (!namespace_name || service.namespace_name == *namespace_name) &&
         (!state || service.state == *state);
}

void ServiceFilter::check_names(std::span<const ServiceView> services) const {
  for (const std::string& name : names) {
    if (std::ranges::none_of(services,
                             [&name](const ServiceView& each) { return stands_for(name, each); })) {
      refuse_unknown_service(name, services);
    }
  }
}

}  // namespace rouse::app
