#include "config/cluster/routes/alternatives.h"

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "config/diagnostics.h"

namespace rouse::config {

void Alternatives::resolve(RouteOptions& options) const {
  if (options.split) {
    for (const auto& [name, weight] : std::exchange(options.split->weights, {})) {
      Target* target = find("split", name, "its share of the requests gets 503");
      if (target != nullptr && source) {
        target->add_source(*source);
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

// A request passes the guards of its route, and only then is its service chosen.
Targeter::Found Alternatives::admit(Targeter::Found found) const {
  if (Target* const* target = std::get_if<Target*>(&found)) {
    const Settings& own = round.readings.for_routes(*(*target)->service, round.problems);
    if (!own.closed_by.empty() || !layers.keep_guards_of(*own.annotated)) {
      return fmt::format("restricts access otherwise than the Service {}, whose route it is",
                         quote(main.service->name));
    }
    (*target)->traffic.insert(Target::Traffic::requests);
  }
  return found;
}

Target* Alternatives::find(std::string_view option, const std::string& name,
                           std::string_view consequence) const {
  const Targeter::Found found = admit(round.targeter.add_alternative(main, name));
  if (const auto* fault = std::get_if<std::string>(&found)) {
    round.problems.add(owner, "BadBackend",
                       fmt::format("rouse/{}: the Service {} {}, so {}", option, quote(name),
                                   *fault, consequence));
    return nullptr;
  }
  return std::get<Target*>(found);
}

}  // namespace rouse::config
