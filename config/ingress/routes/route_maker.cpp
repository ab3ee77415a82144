#include "config/ingress/routes/route_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "config/cluster/routes/alternatives.h"
#include "config/cluster/routes/guards.h"
#include "config/diagnostics.h"
#include "config/ingress/challenges.h"
#include "config/ingress/routes/canary_share.h"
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

// Whether they are the same wherever the route leads, and name no Service or Secret.
bool stand_alone(const RouteOptions& options) {
  return !options.auth && !options.split && !options.mirror && !options.rate &&
         !options.nginx_limits;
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
    round_.problems.add(*grant.ingress, "NoEffect",
                        "$1 to $9 are empty on a path that is no pattern; see rouse/regex");
  }
  if (const std::string fault = fault_in_auth_url(*known->second.options, grant.route.host);
      !fault.empty()) {
    round_.problems.add(*grant.ingress, "NotServed",
                        "a route is closed, because of the URL for its authentication: " + fault);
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
        round_.problems.add(
            *grant->canary->ingress, "NotServed",
            fmt::format("it gets no requests while the route of the Ingress {} is closed",
                        quote(grant->ingress->name)));
      }
    }
  }
  standings.merge(by_others);
}

Target::Source RouteMaker::source_of(const kube::Ingress& ingress) const {
  return {.object = RouteOwner::of(ingress),
          .translated = &profiles_.of(ingress).for_service,
          .ignores_translation = nginx::asks_for_passthrough(ingress)};
}

Target* RouteMaker::find_target(const Grant& grant) {
  // An Ingress that only redirects often names a Service that never existed.
  const auto fail = [&](std::string_view fault) {
    if (traffic_of(grant) != Target::Traffic::none) {
      round_.problems.add(*grant.ingress, "BadBackend",
                          fmt::format("{}, so its requests get 503", fault));
    }
    return nullptr;
  };
  if (grant.backend->service.empty()) {
    return fail("a backend is not a Service");
  }
  const Targeter::Found found = round_.targeter.add_backend(*grant.ingress, *grant.backend);
  if (const auto* fault = std::get_if<std::string>(&found)) {
    return fail(fmt::format("the Service {} {}", quote(grant.backend->service), *fault));
  }
  return std::get<Target*>(found);
}

RouteMaker::Plan RouteMaker::make_plan(const Grant& grant, const Target* target,
                                       Target::Traffic traffic) {
  const kube::Ingress& ingress = *grant.ingress;
  const Settings& of_service = target != nullptr
                                   ? round_.readings.for_routes(*target->service, round_.problems)
                                   : round_.readings.of_defaults();
  const OptionLayers layers{
      .of_ingress = *round_.readings.for_routes(ingress, round_.problems).annotated,
      .of_nginx = *grant.route.options,
      .of_service = *of_service.annotated,
      .of_defaults = *round_.readings.of_defaults().service.route_options};
  Plan plan{
      .options = options_.combine(layers, grant.route.options),
      .standing = check_guards(grant, target, layers),
      .needs_pattern = highest_capture(layers.of_ingress) + highest_capture(layers.of_service) > 0};
  if (traffic != Target::Traffic::requests || grant.canary || !stand_alone(*plan.options)) {
    bind_to_targets(grant, target, layers, plan);
  }
  return plan;
}

void RouteMaker::bind_to_targets(const Grant& grant, const Target* target,
                                 const OptionLayers& layers, Plan& plan) {
  const kube::Ingress& ingress = *grant.ingress;
  const kube::Reference owner = reference_to(ingress);
  const Target::Traffic traffic = traffic_of(grant);
  RouteOptions options = *plan.options;
  if (traffic == Target::Traffic::tunnels) {
    if (options.auth && *options.auth != Auth{}) {
      round_.problems.add(
          ingress, "NotServed",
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
    const Alternatives alternatives{.round = round_,
                                    .owner = owner,
                                    .source = source_of(ingress),
                                    .main = *target,
                                    .layers = layers};
    alternatives.resolve(options);
    plan.refuses_canary =
        grant.canary && !add_canary_share(alternatives, *grant.canary,
                                          *profiles_.of(*grant.canary->ingress).canary, options);
  }

  if (options.auth) {
    using enum SecretUse::Purpose;
    const bool is_map = layers.is_nginxs(&Auth::basic) && profiles_.of(ingress).secret_is_user_map;
    plan.standing = std::min(plan.standing, fill_auth_secrets(*options.auth, round_.secrets, owner,
                                                              is_map ? user_map : htpasswd));
    if (options.auth->forward && layers.is_nginxs(&Auth::forward)) {
      options.auth->forward->of_tenant = true;
    }
  }
  options.rate_scope = options.rate || options.nginx_limits ? rate_scope_of(grant, layers) : "";
  if (options != *plan.options) {
    plan.options = SharedValue(std::move(options));
  }
}

Standing RouteMaker::check_guards(const Grant& grant, const Target* target,
                                  const OptionLayers& layers) {
  // The annotation has an Event of its own.
  if (!round_.readings.for_routes(*grant.ingress, round_.problems).closed_by.empty()) {
    return Standing::not_served;
  }
  if (target == nullptr) {
    return Standing::served;
  }
  std::string fault = fault_in_guards(round_.readings.for_routes(*target->service, round_.problems),
                                      round_.readings);
  if (const std::string_view guard = layers.disputed_guard(); fault.empty() && !guard.empty()) {
    fault = fmt::format(
        "its rouse/{0} differs from what the annotations for ingress-nginx ask; remove one, or "
        "put rouse/{0} on the Ingress",
        guard);
  }
  if (fault.empty()) {
    return Standing::served;
  }
  round_.problems.add(*grant.ingress, "NotServed",
                      fmt::format("the routes to the Service {} are closed, because {}",
                                  quote(target->service->name), fault));
  return Standing::not_served;
}

}  // namespace rouse::config::ingress
