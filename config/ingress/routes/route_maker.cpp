#include "config/ingress/routes/route_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/net/local_addresses.h"
#include "config/diagnostics.h"
#include "config/formats/auth_url.h"
#include "config/ingress/challenges.h"
#include "config/ingress/routes/alternatives.h"
#include "config/rules/route_options.h"

namespace rouse::config::ingress {
namespace {

Target::Traffic traffic_of(const Grant& grant) {
  using enum Target::Traffic;
  if (grant.route.passthrough) {
    return tunnels;
  }
  if (grant.route.options->redirect || grant.route.options->fixed_status) {
    return none;
  }
  return is_challenge(grant.route.path) ? challenges : requests;
}

bool leads_to_a_solver(const Grant& grant, const Target* target) {
  return leads_to_cert_manager({.path = grant.route.path, .backend = *grant.backend}) &&
         (target == nullptr || target->service->annotations.empty());
}

// A challenge that goes to an app arrives as it was sent, but is no way round the app's guards.
RouteOptions options_for_a_challenge(RouteOptions options) {
  options.redirect_https.reset();
  options.redirect.reset();
  options.strip_prefix.reset();
  options.rewrite.reset();
  options.split.reset();
  options.mirror.reset();
  return options;
}

std::string rate_scope_of(const Grant& grant, const OptionLayers& layers) {
  const kube::Ingress& ingress = *grant.ingress;
  return layers.of_ingress.rate || layers.of_nginx.rate || layers.of_nginx.nginx_limits
             ? fmt::format("Ingress {}/{}", ingress.namespace_name, ingress.name)
             : fmt::format("Service {}/{}", ingress.namespace_name, grant.backend->service);
}

// The filter judges the address that it dials. This only tells of the plain cases beforehand.
bool names_own_machine(const std::string& host) {
  const std::optional<Ip> ip = Ip::parse(host);
  return ip ? is_local_to_rouse(*ip) : host == "localhost";
}

RouteEntry closed_route(Route route, Standing standing) {
  // A 404 could be a lie. With a fixed status, the route still guards its path.
  static const SharedValue unavailable(RouteOptions{.fixed_status = 503});
  const bool is_pending = standing == Standing::pending;
  route.options = is_pending ? unavailable : SharedValue<RouteOptions>();
  return {.route = std::move(route),
          .action = is_pending ? RouteEntry::Action::no_backend : RouteEntry::Action::refuse};
}

void raise_standing(Standings& standings, const kube::Ingress* ingress, Standing standing) {
  Standing& best = standings.try_emplace(ingress, standing).first->second;
  best = std::max(best, standing);
}

}  // namespace

void RouteMaker::add(const Grant& grant) {
  if (grant.backend == nullptr) {
    planned_.push_back(
        {.grant = &grant, .target = nullptr, .plan = {.standing = Standing::not_served}});
    return;
  }
  const Target::Traffic traffic = traffic_of(grant);
  Target* target = find_target(grant);
  // A closed route keeps its target, or each typing error would wake the workload.
  if (target != nullptr) {
    target->traffic.insert(traffic);
    target->add_source(source_of(*grant.ingress));
  }
  if (leads_to_a_solver(grant, target)) {
    planned_.push_back({.grant = &grant, .target = target});
    return;
  }
  const auto [known, added] =
      plans_.try_emplace({grant.ingress, target, &*grant.route.options,
                          grant.canary ? grant.canary->backend : nullptr, traffic});
  if (added) {
    known->second = make_plan(grant, target, traffic);
  }
  planned_.push_back({.grant = &grant, .target = target, .plan = known->second});
  if (known->second.needs_pattern && grant.route.regex.empty() &&
      traffic == Target::Traffic::requests) {
    problems_.add(*grant.ingress, "NoEffect",
                  "$1 to $9 are empty on a path that is no pattern; see rouse/regex");
  }
  if (!can_ask_for_auth(grant, *known->second.options)) {
    planned_.back().plan.standing = Standing::not_served;
  }
}

void RouteMaker::finish(std::vector<RouteEntry>& routes, Standings& standings) const {
  Standings by_others;  // A redirect or a solver does not make up for an app that is closed.
  for (const auto& [grant, target, plan] : planned_) {
    const Standing standing =
        target != nullptr ? std::min(plan.standing, target->standing) : plan.standing;
    if (standing != Standing::served) {
      routes.push_back(closed_route(grant->route, standing));
    } else {
      routes.push_back({.route = grant->route, .action = RouteEntry::Action::no_backend});
      routes.back().route.options = plan.options;
      if (target != nullptr) {
        routes.back().action = RouteEntry::Action::forward;
        routes.back().service = target->name;
      }
    }
    if (grant->backend != nullptr) {
      raise_standing(traffic_of(*grant) >= Target::Traffic::tunnels ? standings : by_others,
                     grant->ingress, standing);
    }
    if (grant->canary) {
      raise_standing(standings, grant->canary->ingress,
                     plan.refuses_canary ? Standing::not_served : standing);
      if (standing == Standing::not_served) {
        problems_.add(*grant->canary->ingress, "NotServed",
                      fmt::format("it gets no requests while the route of the Ingress {} is closed",
                                  quote(grant->ingress->name)));
      }
    }
  }
  standings.merge(by_others);
}

Target::Source RouteMaker::source_of(const kube::Ingress& ingress) const {
  return {.ingress = &ingress,
          .translated = &profiles_.of(ingress).for_service,
          .ignores_translation = nginx::asks_for_passthrough(ingress)};
}

Target* RouteMaker::find_target(const Grant& grant) {
  // An Ingress that only redirects often names a Service that never existed.
  const auto fail = [&](std::string_view fault) {
    if (traffic_of(grant) != Target::Traffic::none) {
      problems_.add(*grant.ingress, "BadBackend",
                    fmt::format("{}, so its requests get 503", fault));
    }
    return nullptr;
  };
  if (grant.backend->service.empty()) {
    return fail("a backend is not a Service");
  }
  const Targeter::Found found = targeter_.add_backend(*grant.ingress, *grant.backend);
  if (const auto* fault = std::get_if<std::string>(&found)) {
    return fail(fmt::format("the Service {} {}", quote(grant.backend->service), *fault));
  }
  return std::get<Target*>(found);
}

RouteMaker::Plan RouteMaker::make_plan(const Grant& grant, const Target* target,
                                       Target::Traffic traffic) {
  const kube::Ingress& ingress = *grant.ingress;
  const Settings& of_service = target != nullptr ? readings_.for_routes(*target->service, problems_)
                                                 : readings_.of_defaults();
  const OptionLayers layers{.of_ingress = readings_.for_routes(ingress, problems_).annotated,
                            .of_nginx = *grant.route.options,
                            .of_service = of_service.annotated,
                            .of_defaults = *readings_.of_defaults().service.route_options};
  RouteOptions options = layers.combine();
  Plan plan{
      .standing = check_guards(grant, target, layers),
      .needs_pattern = highest_capture(layers.of_ingress) + highest_capture(layers.of_service) > 0};

  if (traffic == Target::Traffic::tunnels) {
    if (options.auth && *options.auth != Auth{}) {
      problems_.add(ingress, "NotServed",
                    "passthrough is not served, because rouse cannot authenticate requests that "
                    "it does not decrypt");
      plan.standing = Standing::not_served;
    }
    options = {.allow = std::move(options.allow), .deny = std::move(options.deny)};
  } else if (traffic == Target::Traffic::challenges) {
    options = options_for_a_challenge(std::move(options));
  } else if (target == nullptr || traffic == Target::Traffic::none) {
    options.split.reset();
    options.mirror.reset();
  } else {
    const Alternatives alternatives{.readings = readings_,
                                    .targeter = targeter_,
                                    .problems = problems_,
                                    .source = source_of(ingress),
                                    .main = *target,
                                    .layers = layers};
    alternatives.resolve(options);
    plan.refuses_canary =
        grant.canary && !alternatives.add_canary(
                            *grant.canary, *profiles_.of(*grant.canary->ingress).canary, options);
  }

  if (options.auth) {
    plan.standing = std::min(plan.standing, fill_secrets(ingress, layers, *options.auth));
    if (options.auth->forward && layers.is_nginxs(&Auth::forward)) {
      options.auth->forward->of_tenant = true;
    }
  }
  options.rate_scope = options.rate || options.nginx_limits ? rate_scope_of(grant, layers) : "";
  // Most routes have nothing of their own, and then share what they have.
  const SharedValue<RouteOptions>& of_defaults = readings_.of_defaults().service.route_options;
  plan.options = options == *of_defaults ? of_defaults : SharedValue(std::move(options));
  return plan;
}

Standing RouteMaker::check_guards(const Grant& grant, const Target* target,
                                  const OptionLayers& layers) {
  // The annotation has an Event of its own.
  if (!readings_.for_routes(*grant.ingress, problems_).closed_by.empty()) {
    return Standing::not_served;
  }
  if (target == nullptr) {
    return Standing::served;
  }
  const Settings& of_service = readings_.for_routes(*target->service, problems_);
  std::string fault;
  if (!of_service.closed_by.empty()) {
    fault = fmt::format("its annotation {} is faulty", quote("rouse/" + of_service.closed_by));
  } else if (of_service.route != readings_.of_defaults().route) {
    fault = "it has rouse/regex, methods, query or tls: passthrough, which belong on an Ingress";
  } else if (const std::string_view guard = layers.disputed_guard(); !guard.empty()) {
    fault = fmt::format(
        "its rouse/{0} differs from what the annotations for ingress-nginx ask; remove one, or "
        "put rouse/{0} on the Ingress",
        guard);
  } else {
    return Standing::served;
  }
  problems_.add(*grant.ingress, "NotServed",
                fmt::format("the routes to the Service {} are closed, because {}",
                            quote(target->service->name), fault));
  return Standing::not_served;
}

Standing RouteMaker::fill_secrets(const kube::Ingress& ingress, const OptionLayers& layers,
                                  Auth& auth) {
  using enum SecretUse::Purpose;
  Standing worst = Standing::served;
  const auto fill = [&](Contents& contents, SecretUse::Purpose purpose) {
    worst = std::min(worst, secrets_.fill(contents, purpose, reference_to(ingress)));
  };
  if (auth.basic) {
    const bool is_map = layers.is_nginxs(&Auth::basic) && profiles_.of(ingress).secret_is_user_map;
    fill(auth.basic->users, is_map ? user_map : htpasswd);
  }
  if (auth.keys) {
    fill(auth.keys->keys, key_list);
  }
  if (auth.client_certificate) {
    fill(auth.client_certificate->ca, authorities);
  }
  return worst;
}

// On a route for any host, "$host" in the URL would let a client choose its own judge.
bool RouteMaker::can_ask_for_auth(const Grant& grant, const RouteOptions& options) {
  try {
    if (options.auth && options.auth->forward) {
      const AuthUrl url = parse_auth_url(options.auth->forward->url, grant.route.host);
      if (options.auth->forward->of_tenant && url.server &&
          names_own_machine(url.server->address.host)) {
        throw std::runtime_error("leads to rouse's own machine");
      }
    }
    return true;
  } catch (const std::runtime_error& error) {
    problems_.add(*grant.ingress, "NotServed",
                  fmt::format("a route is closed, because of the URL for its authentication: {}",
                              error.what()));
    return false;
  }
}

}  // namespace rouse::config::ingress
