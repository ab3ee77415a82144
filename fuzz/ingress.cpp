#include <algorithm>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/controller/translator.h"
#include "config/model/service.h"
#include "fuzz/target.h"
#include "fuzz/tenant.h"

namespace rouse::fuzz {
namespace {

// The API server sees to it that names are labels of DNS, and that no object comes twice.
template <typename Object>
void admit(const kube::Json& json, std::list<Object>& objects, std::vector<const Object*>& shown) {
  const auto is_label = [](std::string_view name) {
    return !name.empty() && std::ranges::all_of(name, [](char c) { return c >= 'a' && c <= 'z'; });
  };
  Object object = Object::parse(json);
  object.uid = json["kind"].text() + ' ' + object.namespace_name + '/' + object.name;
  if (is_label(object.name) && is_label(object.namespace_name) &&
      std::ranges::count(objects, object.uid, &Object::uid) == 0) {
    shown.push_back(&objects.emplace_back(std::move(object)));
  }
}

config::Routing routing_for(const config::Snapshot& snapshot) {
  const config::Loaded& file = controller_file();
  return config::Translator(*file.config, file.defaults).translate(snapshot, {}).routing;
}

void check_routes(const config::Routing& routing) {
  std::set<config::Route, config::ByMatch> taken{
      controller_file().config->services.at(0).routes.at(0)};
  for (const auto& service : routing.services) {
    check_tenants_service(*service);
  }
  for (const auto& [route, action, service, overlay, scope] : routing.routes) {
    std::string storage;
    require(taken.insert(route).second, "a route leads to one place", route.host + route.path);
    require(route.path.starts_with('/') && normalize_path(route.path, storage) == route.path &&
                to_lower(route.host) == route.host,
            "a route is in the form that requests are compared in", route.host + route.path);
    require(std::ranges::binary_search(routing.services, service, {}, &config::Service::name) ==
                (action == config::RouteEntry::Action::forward),
            "exactly the routes that forward have a service", route.host + route.path);
  }
}

}  // namespace

// The input has an Ingress or a Service on each line.
void ingress(std::string_view input) {
  std::list<kube::Ingress> ingresses;
  std::list<kube::Service> services;
  config::Snapshot snapshot{.is_default_class = true};
  while (!input.empty()) {
    const kube::Json json = kube::Json::parse(take_until(input, '\n'));
    if (json["kind"].text() == "Service") {
      admit(json, services, snapshot.services);
    } else {
      admit(json, ingresses, snapshot.ingresses);
    }
  }
  const config::Routing routing = routing_for(snapshot);
  check_routes(routing);

  std::ranges::reverse(snapshot.ingresses);
  std::ranges::reverse(snapshot.services);
  const config::Routing reversed = routing_for(snapshot);
  require(reversed.routes == routing.routes && reversed.key_pairs == routing.key_pairs &&
              std::ranges::equal(reversed.services, routing.services,
                                 [](const auto& a, const auto& b) { return *a == *b; }),
          "replicas agree, in whatever order they heard of the objects");
}

}  // namespace rouse::fuzz
