// The rules for split and mirror, which give other services a share of a route's requests.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "config/model/route_options.h"
#include "config/model/service.h"
#include "config/rules/parts.h"

namespace rouse::config {
namespace {

struct ShareOfRequests {
  std::string_view option;
  std::string service;
};

std::vector<ShareOfRequests> shares_in(const RouteOptions& options) {
  std::vector<ShareOfRequests> shares;
  if (options.split) {
    for (const auto& [name, weight] : options.split->weights) {
      shares.push_back({.option = "split", .service = name});
    }
  }
  if (options.mirror) {
    shares.push_back({.option = "mirror", .service = options.mirror->service});
  }
  return shares;
}

}  // namespace

Service* Rules::find_service(std::string_view name) {
  const auto found =
      std::ranges::lower_bound(config_.services, name, std::less<>(), &Service::name);
  return found != config_.services.end() && found->name == name ? &*found : nullptr;
}

void Rules::note_shares(const Subject& subject) {
  Service& service = subject.service;
  if (const auto& mirror = service.route_options->mirror;
      mirror && mirror->service == service.name && subject.own.find("mirror.service") == nullptr) {
    service.route_options.edit().mirror.reset();  // `defaults` means all the others.
  }
  const auto note = [&](const RouteOptions& options) {
    for (const ShareOfRequests& share : shares_in(options)) {
      if (Service* target = find_service(share.service); target != nullptr && target != &service) {
        target->takes_a_share = true;
        reached_otherwise_.insert(target->name);
      }
    }
  };
  note(*service.route_options);
  for (const Route& route : service.routes) {
    note(*route.options);
  }
}

void Rules::check_shares(const Subject& subject, const Node& all_written) {
  const Service& service = subject.service;
  const Node* list = subject.node.find("routes");
  const OptionPlace of_service{.node = subject.node, .prefix = ""};
  for (const ShareOfRequests& share : shares_in(*service.route_options)) {
    check_share(service, of_service, share.option, share.service);
  }
  for (size_t i = 0; i < service.routes.size(); ++i) {
    const Route& route = service.routes[i];
    const Node& node = list != nullptr ? *list->items[i] : subject.node;
    for (const ShareOfRequests& share : shares_in(*route.options)) {
      check_share(service, {.node = node, .prefix = "routes."}, share.option, share.service);
    }
    const RouteOptions options = route.options->over(*service.route_options);
    for (const ShareOfRequests& share : shares_in(options)) {
      if (const auto target = all_written.entries.find(share.service);
          target != all_written.entries.end() && share.service != service.name &&
          !route.passthrough) {
        check_guards_of_target(options, node, share.service, *target->second.value);
      }
    }
  }
}

void Rules::check_share(const Service& from, const OptionPlace& place, std::string_view option,
                        const std::string& name) {
  if (!is_sound(place.node.closest(option)) || report_.full()) {
    return;
  }
  const Service* target = find_service(name);
  if (target == nullptr) {
    fail(place, option, no_such("service", name, config_.services));
  } else if (target == &from && option == "mirror") {
    fail(place, option, "names the route's own service, which would get each request twice");
  } else if (target != &from && (tunnelled_.contains(name) || !target->routes.empty()) &&
             std::ranges::all_of(target->routes, &Route::passthrough)) {
    fail(place, option, fmt::format("{} takes only tunnels, and no requests", quote(name)));
  }
}

// A request has the options of the route that it came by, whichever service it then goes to.
void Rules::check_guards_of_target(const RouteOptions& options, const Node& route,
                                   const std::string& name, const Node& written) {
  const Service* target = find_service(name);
  const RouteOptions& guards = *target->route_options;
  for (const auto& [key, skipped] : {std::pair{"allow", guards.allow && !options.allow},
                                     std::pair{"deny", guards.deny && !options.deny},
                                     std::pair{"auth", guards.auth && !options.auth}}) {
    if (skipped && written.find(key) != nullptr) {
      fail(written, key,
           fmt::format("does not hold for the requests that the route on {} sends here; set it "
                       "on that route too, or only on this service's own routes",
                       files_.line_of(route.position, written.closest(key).position)));
    }
  }
}

}  // namespace rouse::config
