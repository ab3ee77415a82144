#include "config/gateway/routes/destination.h"

#include <fmt/core.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "config/cluster/routes/alternatives.h"
#include "config/cluster/routes/guards.h"
#include "config/diagnostics.h"
#include "config/formats/auth_url.h"

namespace rouse::config::gateway {
namespace {

const Target* main_target_of(const Rule& rule, const RuleBackends& found) {
  const Target* first = nullptr;
  for (size_t index = 0; index < rule.backends.size(); ++index) {
    const Target* target = found.backends[index].target;
    if (target != nullptr && rule.backends[index].weight > 0) {
      return target;
    }
    first = first != nullptr ? first : target;
  }
  return first;
}

// Whether both set the same kind of guard, or turn it off, and one of them sets it.
bool dispute_a_guard(const RouteOptions& a, const RouteOptions& b) {
  const auto disputed = [&](auto guard, bool RouteOptions::TurnedOff::* is_off) {
    return (a.*guard && (b.*guard || b.off.*is_off)) || (a.off.*is_off && b.*guard);
  };
  using O = RouteOptions;
  return disputed(&O::allow, &O::TurnedOff::allow) || disputed(&O::deny, &O::TurnedOff::deny) ||
         disputed(&O::auth, &O::TurnedOff::auth);
}

// Other than by the model, which a rule's own matches cannot say.
bool narrows_matches(const Settings& of_route, const Settings& of_defaults, Kind kind) {
  if (&of_route == &of_defaults) {
    return false;
  }
  Route match = *of_route.route;
  if (kind == Kind::http_route) {
    match.models.clear();
  } else if (kind == Kind::tls_route) {
    match.passthrough = false;
  }
  return match != *of_defaults.route;
}

}  // namespace

DestinationMaker::DestinationMaker(const Round& round, OptionCache& cache, const RouteObject& route,
                                   const Rule& rule, const RuleBackends& found)
    : round_(round),
      cache_(cache),
      route_(route),
      rule_(rule),
      found_(found),
      main_(main_target_of(rule, found)),
      is_foreign_(main_ != nullptr && main_->namespace_name() != route.namespace_name),
      of_route_(round.readings.for_routes(route.as_owner(), round.problems)),
      of_service_(main_ != nullptr ? round.readings.for_routes(*main_->service, round.problems)
                                   : round.readings.of_defaults()) {}

Destination DestinationMaker::make() && {
  if (route_.kind == Kind::http_route) {
    made_.models = of_route_.route->models;
  }
  if (!has_sound_guards()) {
    return {.standing = Standing::not_served, .models = made_.models};
  }
  if (rule_.fault) {
    static const SharedValue failing(RouteOptions{.fixed_status = 500});
    return {.models = made_.models, .options = failing};
  }
  made_.options = found_.is_solver ? rule_.options : cache_.combine(layers(), rule_.options);
  if (!rule_.redirect) {
    share_out();
    add_mirrors();
  }
  if (const RouteOptions& options = *made_.options;
      route_.is_for_tunnels() ? options != RouteOptions{}
                              : options.auth || options.rate || options.split || options.mirror) {
    resolve_annotations();
  }
  return std::move(made_);
}

OptionLayers DestinationMaker::layers() const {
  return {.of_ingress = *(is_foreign_ ? of_service_ : of_route_).annotated,
          .of_nginx = *rule_.options,
          .of_service = *(is_foreign_ ? of_route_ : of_service_).annotated,
          .of_defaults = *round_.readings.of_defaults().service.route_options};
}

bool DestinationMaker::has_sound_guards() const {
  if (!of_route_.closed_by.empty()) {
    return false;  // The annotation has an Event of its own.
  }
  if (narrows_matches(of_route_, round_.readings.of_defaults(), route_.kind)) {
    report_closed("an annotation narrows what it matches; write that in its rules' matches");
    return false;
  }
  if (main_ == nullptr) {
    return true;
  }
  std::string fault = fault_in_guards(of_service_, round_.readings);
  if (fault.empty() && is_foreign_ &&
      dispute_a_guard(*of_route_.annotated, *of_service_.annotated)) {
    fault = "it is in another namespace, and has its own rouse/allow, deny or auth";
  }
  if (!fault.empty()) {
    report_closed(fmt::format("of the Service {}: {}", quote(main_->service->name), fault));
  }
  return fault.empty();
}

// A request passes the guards of its route, and only then is its service chosen. Across namespaces
// the same settings may name different Secrets.
bool DestinationMaker::keeps_guards_of(const Target& other) const {
  if (other.service == main_->service) {
    return true;
  }
  const Settings& own = round_.readings.for_routes(*other.service, round_.problems);
  const RouteOptions& wanted = *own.annotated;
  const RouteOptions& of_main = *of_service_.annotated;
  const bool is_beside_main = other.namespace_name() == main_->namespace_name();
  const bool kept = is_beside_main && !is_foreign_
                        ? layers().keep_guards_of(wanted)
                        : (!wanted.allow && !wanted.deny && !wanted.auth) ||
                              (is_beside_main && wanted.allow == of_main.allow &&
                               wanted.deny == of_main.deny && wanted.auth == of_main.auth);
  if (kept && own.closed_by.empty()) {
    return true;
  }
  round_.problems.add(route_.reference(), "BadBackend",
                      fmt::format("the Service {} gets no requests, because it restricts access "
                                  "otherwise than the Service {} of the same rule",
                                  quote(other.service->name), quote(main_->service->name)));
  return false;
}

void DestinationMaker::share_out() {
  if (rule_.backends.size() == 1 && found_.backends[0].standing == Standing::served &&
      rule_.backends[0].weight > 0 && rule_.backends[0].changes == SharedValue<ShareChanges>()) {
    made_.target = main_;
    return;
  }
  Split split;
  for (size_t index = 0; index < rule_.backends.size(); ++index) {
    const BackendRef& ref = rule_.backends[index];
    const auto [target, standing] = found_.backends[index];
    if (ref.weight == 0) {
      continue;
    }
    if (standing == Standing::not_served || !keeps_guards_of(*target)) {
      split.invalid += ref.weight;
    } else if (standing == Standing::pending) {
      split.weights[route_.namespace_name + '/'] += ref.weight;  // No service has it, so 503.
    } else {
      made_.target = made_.target != nullptr ? made_.target : target;
      split.weights[target->name] += ref.weight;
      if (*ref.changes != ShareChanges{}) {
        split.changes[target->name] = ref.changes;
      }
    }
  }
  if (split.weights.empty()) {
    split.invalid = 1;
  }
  if (made_.target == nullptr || split.weights.size() > 1 || split.invalid > 0 ||
      !split.changes.empty()) {
    made_.binding.split = std::move(split);
  }
}

void DestinationMaker::add_mirrors() {
  for (size_t index = 0; made_.target != nullptr && index < rule_.mirrors.size(); ++index) {
    if (const auto [target, standing] = found_.mirrors[index];
        standing == Standing::served && keeps_guards_of(*target)) {
      made_.binding.mirrors.push_back(
          {.service = target->name, .percent = rule_.mirrors[index].percent});
    }
  }
}

// Of those that name a Service or a Secret, or cannot work on a tunnel.
void DestinationMaker::resolve_annotations() {
  RouteOptions options = *made_.options;
  if (route_.is_for_tunnels()) {
    if (options.auth && *options.auth != Auth{}) {
      report_closed("rouse cannot authenticate the requests inside a tunnel");
      made_.standing = Standing::not_served;
    }
    options = {.allow = std::move(options.allow), .deny = std::move(options.deny)};
  }
  resolve_alternatives(options);
  if (options.auth) {
    made_.standing = resolve_auth(options);
  }
  if (options.rate) {
    const bool is_routes = main_ == nullptr || (of_route_.annotated->rate &&
                                                !(is_foreign_ && of_service_.annotated->rate));
    options.rate_scope =
        is_routes
            ? fmt::format("{} {}/{}", name_of(route_.kind), route_.namespace_name, route_.name)
            : fmt::format("Service {}/{}", main_->namespace_name(), main_->service->name);
  }
  made_.options =
      options == RouteOptions{} ? SharedValue<RouteOptions>() : SharedValue(std::move(options));
}

// They are looked for beside the main Service, where a route of another namespace has no say.
void DestinationMaker::resolve_alternatives(RouteOptions& options) const {
  const auto drop = [this](auto& option, std::string_view key, std::string_view why) {
    if (std::exchange(option, std::nullopt)) {
      round_.problems.add(route_.reference(), "NoEffect",
                          fmt::format("rouse/{}: has no effect on a rule {}", key, why));
    }
  };
  if (made_.target == nullptr) {
    options.split.reset();
    options.mirror.reset();
    return;
  }
  if (made_.binding.split) {
    drop(options.split, "split", "whose backendRefs share out its requests");
  }
  if (is_foreign_ && !of_service_.annotated->split) {
    drop(options.split, "split", "whose backend is in another namespace");
  }
  if (is_foreign_ && !of_service_.annotated->mirror) {
    drop(options.mirror, "mirror", "whose backend is in another namespace");
  }
  static const RouteOptions none;
  static const std::vector<Annotation> nothing_implied;
  const OptionLayers own{.of_ingress = is_foreign_ ? none : *of_route_.annotated,
                         .of_nginx = none,
                         .of_service = *of_service_.annotated,
                         .of_defaults = none};
  const kube::Reference owner = is_foreign_ ? reference_to(*main_->service) : route_.reference();
  Alternatives alternatives{.round = round_, .owner = owner, .main = *main_, .layers = own};
  if (!is_foreign_) {
    alternatives.source = {.object = route_.as_owner(), .translated = &nothing_implied};
  }
  alternatives.resolve(options);
}

Standing DestinationMaker::resolve_auth(RouteOptions& options) const {
  if (const std::string fault = fault_in_auth_url(options, ""); !fault.empty()) {
    report_closed("of the URL for its authentication: " + fault);
    return Standing::not_served;
  }
  if (options.auth->forward && !parse_auth_url(options.auth->forward->url, "").server) {
    report_closed("the URL for its authentication has $host; name the auth service in it");
    return Standing::not_served;
  }
  const bool is_services = is_foreign_ && of_service_.annotated->auth;
  return fill_auth_secrets(*options.auth, round_.secrets,
                           is_services ? reference_to(*main_->service) : route_.reference());
}

void DestinationMaker::report_closed(std::string_view why) const {
  round_.problems.add(route_.reference(), "NotServed",
                      fmt::format("a rule is closed, because {}", why));
}

}  // namespace rouse::config::gateway
