#include "config/cluster/intercept/interceptor.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "config/cluster/intercept/port_kind.h"
#include "config/cluster/routes/alternatives.h"
#include "config/cluster/routes/guards.h"
#include "config/cluster/routes/layers.h"
#include "config/cluster/services/choices.h"
#include "config/diagnostics.h"
#include "config/formats/auth_url.h"

namespace rouse::config {
namespace {

using TargetOfPort = std::pair<Target*, const kube::Port*>;

// The one that annotations such as `ready.path` are about.
const Target* main_port_among(const std::vector<TargetOfPort>& ports) {
  const auto rank = [](const TargetOfPort& each) {
    return std::pair(each.first->sources.empty(), !is_http(kind_of_port(*each.second)));
  };
  return ports.empty() ? nullptr : std::ranges::min_element(ports, {}, rank)->first;
}

// Empty if rouse can serve it.
std::string_view obstacle_in(const kube::Service& service) {
  if (service.type == kube::Service::Type::external_name) {
    return "an ExternalName Service has no pods; put the key into the Service that it names";
  }
  if (service.headless) {
    return "callers of a headless Service go straight to its pods, and now find none; take the key "
           "out, and put it into a Service that has a cluster IP";
  }
  if (service.selector.empty()) {
    return "the selector has no other label by which to find the pods; add theirs";
  }
  if (service.ports.empty()) {
    return "rouse serves only TCP, and no port is of that, so calls now fail; take the key out";
  }
  return {};
}

}  // namespace

void Interceptor::add_all(const Snapshot& snapshot) {
  using enum Tenancy::Interception;
  std::vector<std::pair<const kube::Service*, Tenancy::Interception>> served;
  for (const kube::Service* service : snapshot.services) {
    // The slice of a Gateway's Service is not left over from an interception.
    if (snapshot.slice_holders.foreign.contains(service->uid) || !service->gateway_uid.empty()) {
      continue;
    }
    if (accepts(*service)) {
      served.emplace_back(service, intercepted);
    } else if (snapshot.slice_holders.own.contains(service->uid) &&
               service->type != kube::Service::Type::external_name) {
      served.emplace_back(service, leaving);
    }
  }
  // The oldest first, since there are limits.
  std::ranges::sort(served, {}, [](const auto& each) {
    return std::tie(each.first->created, each.first->namespace_name, each.first->name);
  });
  for (const auto& [service, interception] : served) {
    add(*service, interception);
  }
  std::ranges::sort(routes_.private_ports, {}, &PrivatePort::name);
}

bool Interceptor::accepts(const kube::Service& service) {
  const auto report = [&](std::string_view fault) {
    round_.problems.add(reference_to(service), "NotIntercepted",
                        fmt::format("rouse/intercept: {}", fault));
  };
  if (const auto key = service.selector.find(kube::Service::intercept_key);
      key != service.selector.end()) {
    report(fmt::format(R"(with the value {}, neither a pod nor rouse gets this Service's calls; )"
                       R"(write "true", or take the key out of the selector)",
                       quote(key->second)));
  }
  if (!service.intercepted) {
    return false;
  }
  if (const std::string_view obstacle = obstacle_in(service); !obstacle.empty()) {
    report(obstacle);
    return false;
  }
  // To refuse the TCP ports too would only make more calls fail.
  if (!service.other_ports.empty()) {
    report(
        fmt::format("rouse serves only TCP, so calls to {} now fail; move what is not TCP to a "
                    "Service without the key",
                    fmt::join(service.other_ports, ", ")));
  }
  return true;
}

void Interceptor::add(const kube::Service& service, Tenancy::Interception interception) {
  std::vector<TargetOfPort> ports;
  for (const kube::Port& port : service.ports) {
    const Targeter::Found found = round_.targeter.add_port(service, port);
    if (const auto* fault = std::get_if<std::string>(&found)) {
      round_.problems.add(reference_to(service), "TooMany",
                          fmt::format("calls to some ports fail: this Service {}", *fault));
      break;
    }
    ports.emplace_back(std::get<Target*>(found), &port);
  }
  const Target* main = main_port_among(ports);
  for (const auto& [target, port] : ports) {
    if (!target->callers) {
      target->callers = {.interception = interception,
                         .port_kind = kind_of_port(*port),
                         .at_side_port = target != main && target->sources.empty()};
      add_port(*target, *port);
    }
  }
}

void Interceptor::add_port(Target& target, const kube::Port& port) {
  const kube::Service& service = *target.service;
  Target::Callers& callers = *target.callers;
  callers.send_requests = gets_requests(target);
  if (callers.send_requests) {
    routes_.routes.push_back(route_for(target));
    routes_.routes.back().scope = target.name;
  } else {
    callers.tunnel_guards = tunnel_guards_for(target);
  }
  using enum PrivatePort::Traffic;
  routes_.private_ports.push_back(
      {.name = target.name,
       .service = {.namespace_name = service.namespace_name, .name = service.name},
       .service_uid = service.uid,
       .port_name = port.name,
       .app_protocol = port.app_protocol,
       .traffic = callers.send_requests ? requests : tunnels,
       .target = target.name,
       .leaving = callers.interception == Tenancy::Interception::leaving});
}

// Where rouse speaks TLS to the pods, so do the callers.
bool Interceptor::gets_requests(const Target& target) {
  const Target::Callers& callers = *target.callers;
  if (callers.port_kind == PortKind::tls || target.traffic.contains(Target::Traffic::tunnels) ||
      target.tls_by_policy != nullptr ||
      !(is_http(callers.port_kind) || target.traffic.contains(Target::Traffic::requests))) {
    return false;
  }
  return callers.at_side_port ||
         !round_.readings.read(choose_annotations(target, round_.problems), target.baseline())
              .service.whole()
              .tls;
}

RouteEntry Interceptor::route_for(const Target& target) {
  const kube::Service& service = *target.service;
  const Settings& settings = round_.readings.for_routes(service, round_.problems);
  if (!has_sound_guards(service, settings)) {
    return closed_route({}, Standing::not_served);
  }
  static const RouteOptions none;
  if (*settings.annotated == none) {
    return {.service = target.name};
  }
  const OptionLayers layers{
      .of_ingress = none, .of_nginx = none, .of_service = *settings.annotated, .of_defaults = none};
  RouteOptions options = layers.combine();
  options.redirect_https.reset();  // A private port has no TLS to be sent to.
  const kube::Reference owner = reference_to(service);
  Alternatives{.round = round_, .owner = owner, .main = target, .layers = layers}.resolve(options);
  if (options.rate) {
    options.rate_scope = fmt::format("Service {}/{}", service.namespace_name, service.name);
  }

  Standing standing = Standing::served;
  if (options.auth && options.auth->client_certificate) {
    report_closed(service,
                  "callers inside the cluster cannot show rouse a certificate; put "
                  "rouse/auth on the Ingress");
    standing = Standing::not_served;
  } else if (const std::string fault = fault_in_auth_url(options, ""); !fault.empty()) {
    report_closed(service, "of the URL for its authentication: " + fault);
    standing = Standing::not_served;
  } else if (options.auth && options.auth->forward &&
             !parse_auth_url(options.auth->forward->url, "").server) {
    report_closed(service,
                  "a caller inside the cluster chooses its own $host; name the auth service in the "
                  "URL, or put rouse/auth on the Ingress");
    standing = Standing::not_served;
  } else if (options.auth) {
    standing = fill_auth_secrets(*options.auth, round_.secrets, owner);
  }
  if (standing != Standing::served) {
    return closed_route({}, standing);
  }
  return {.route = {.options = SharedValue(std::move(options))}, .service = target.name};
}

SharedValue<RouteOptions> Interceptor::tunnel_guards_for(const Target& target) {
  static const SharedValue closed(
      RouteOptions{.deny = std::vector{*Cidr::parse("0.0.0.0/0"), *Cidr::parse("::/0")}});
  const kube::Service& service = *target.service;
  const Settings& settings = round_.readings.for_routes(service, round_.problems);
  const RouteOptions& own = *settings.annotated;
  if (!has_sound_guards(service, settings)) {
    return closed;
  }
  if (own.auth && *own.auth != Auth{}) {
    round_.problems.add(
        reference_to(service), "NotServed",
        fmt::format("the port {} is closed, because rouse/auth needs plain HTTP; put rouse/auth on "
                    R"(the Ingress, or if the port is HTTP give it the appProtocol "http")",
                    target.port));
    return closed;
  }
  return own.allow || own.deny ? SharedValue(RouteOptions{.allow = own.allow, .deny = own.deny})
                               : SharedValue<RouteOptions>();
}

bool Interceptor::has_sound_guards(const kube::Service& service, const Settings& settings) {
  const std::string fault = fault_in_guards(settings, round_.readings);
  if (!fault.empty()) {
    report_closed(service, fault);
  }
  return fault.empty();
}

void Interceptor::report_closed(const kube::Service& service, std::string_view why) {
  round_.problems.add(reference_to(service), "NotServed",
                      fmt::format("calls to this Service are refused, because {}", why));
}

}  // namespace rouse::config
