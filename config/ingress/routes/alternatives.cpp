#include "config/ingress/routes/alternatives.h"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "config/diagnostics.h"
#include "config/ingress/nginx/profile/profile.h"

namespace rouse::config::ingress {

void Alternatives::resolve(RouteOptions& options) const {
  if (options.split) {
    for (const auto& [name, weight] : std::exchange(options.split->weights, {})) {
      Target* target = find("split", name, "its share of the requests gets 503");
      if (target != nullptr) {
        target->add_source(source);
      }
      options.split
          ->weights[target != nullptr ? target->name : main.service->namespace_name + '/'] +=
          weight;
    }
  }
  // The Ingress's annotations could put a mirror to sleep, and nothing would wake it.
  if (options.mirror) {
    if (const Target* target = find("mirror", options.mirror->service, "nothing is mirrored")) {
      options.mirror->service = target->name;
    } else {
      options.mirror.reset();
    }
  }
}

bool Alternatives::add_canary(const Grant::Canary& canary, const nginx::Canary& share,
                              RouteOptions& options) const {
  const auto refuse = [&](std::string_view reason, std::string_view why) {
    problems.add(*canary.ingress, reason, fmt::format("the canary gets no requests: {}", why));
    return false;
  };
  if (layers.of_ingress.split || layers.of_ingress.off.split) {
    return refuse("NotServed",
                  fmt::format("the Ingress {} has rouse/split", quote(source.ingress->name)));
  }
  if (const std::string& key = readings.for_routes(*canary.ingress, problems).closed_by;
      !key.empty()) {
    return refuse("NotServed", fmt::format("{} is faulty", quote("rouse/" + key)));
  }
  const Targeter::Found named = targeter.add_backend(*canary.ingress, *canary.backend);
  const Targeter::Found found = check(named);
  if (const auto* fault = std::get_if<std::string>(&found)) {
    const bool exists = std::holds_alternative<Target*>(named);
    refuse(exists ? "NotServed" : "BadBackend",
           fmt::format("the Service {} {}", quote(canary.backend->service), *fault));
    return !exists;
  }
  Target& target = *std::get<Target*>(found);
  if (&target != &main) {
    target.add_source({.ingress = canary.ingress,
                       .translated = source.translated,
                       .ignores_translation = nginx::asks_for_passthrough(*canary.ingress)});
    options.split = share.split(main.name, target.name);
  }
  return true;
}

// A request passes the guards of its route, and only then is its service chosen.
Targeter::Found Alternatives::check(Targeter::Found found) const {
  if (Target* const* target = std::get_if<Target*>(&found)) {
    const Settings& own = readings.for_routes(*(*target)->service, problems);
    if (!own.closed_by.empty() || !layers.keep_guards_of(own.annotated)) {
      return fmt::format("restricts access otherwise than the Service {}, whose route it is",
                         quote(main.service->name));
    }
    (*target)->traffic.insert(Target::Traffic::requests);
  }
  return found;
}

Target* Alternatives::find(std::string_view option, const std::string& name,
                           std::string_view consequence) const {
  const Targeter::Found found = check(targeter.add_alternative(main, name));
  if (const auto* fault = std::get_if<std::string>(&found)) {
    problems.add(*source.ingress, "BadBackend",
                 fmt::format("rouse/{}: the Service {} {}, so {}", option, quote(name), *fault,
                             consequence));
    return nullptr;
  }
  return std::get<Target*>(found);
}

}  // namespace rouse::config::ingress
