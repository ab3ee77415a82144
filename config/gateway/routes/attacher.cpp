#include "config/gateway/routes/attacher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>

#include "config/diagnostics.h"
#include "config/gateway/hostnames.h"
#include "config/gateway/limits.h"
#include "config/model/route_limits.h"
#include "config/schema/schema.h"

namespace rouse::config::gateway {
namespace {

bool meets_requirement(const kube::Labels& labels,
                       const kube::LabelSelector::Requirement& requirement) {
  using enum kube::LabelSelector::Requirement::Operator;
  const auto label = labels.find(requirement.key);
  const bool is_listed = label != labels.end() && requirement.values.contains(label->second);
  switch (requirement.test) {
    case in:
      return is_listed;
    case not_in:
      return !is_listed;
    case exists:
      return label != labels.end();
    case does_not_exist:
      return label == labels.end();
    case unknown:
      break;
  }
  return false;
}

size_t bytes_in_match(const Route& match) {
  size_t bytes = match.path.size() + match.regex.size();
  for (const auto* conditions : {&match.headers, &match.query}) {
    for (const auto& [name, value] : *conditions) {
      bytes += name.size() + value.size();
    }
  }
  return bytes;
}

// The options of a redirect are copied for each listener, as matches are.
size_t entries_for_one_place(const Rule& rule) {
  size_t bytes = rule.redirect ? rule.filter_bytes : 0;
  for (const Match& match : rule.matches) {
    bytes += bytes_in_match(match.route);
  }
  return rule.matches.size() + bytes / bytes_of_an_entry;
}

void refuse_for_limits(Attachment& attachment) {
  if (!attachment.crowded_out) {
    attachment.places.clear();
  }
  for (Attachment::Parent& parent : attachment.parents) {
    parent.refusal = {
        .reason = "TooMany",
        .message = fmt::format(
            "it is over a limit: a namespace may have {} matches, counted for each hostname and "
            "listener, {} pairs of a hostname and a listener, and {} patterns, of which {} for one "
            "host; and all together {} matches",
            most_entries_of_a_namespace, most_comparisons_of_a_namespace,
            most_patterns_of_a_namespace, most_patterns_of_a_host, max_routes)};
  }
}

}  // namespace

GatewayPlans::key_type gateway_named_by(const ParentRef& ref, const RouteObject& route) {
  if (!ref.is_gateway) {
    return {};
  }
  return {ref.namespace_name.empty() ? route.namespace_name : ref.namespace_name, ref.name};
}

Attachment Attacher::attach(const RouteObject& route) {
  Attachment attachment;
  size_t comparisons = 0;
  for (const ParentRef& ref : route.parents) {
    if (const auto found = gateways_.find(gateway_named_by(ref, route)); found != gateways_.end()) {
      attachment.parents.push_back({.ref = &ref, .gateway = &found->second});
      const size_t listeners = ref.section.empty() ? found->second.listeners.size() : 1;
      comparisons += listeners * route.hosts.size();
    }
  }
  if (attachment.parents.empty()) {
    return attachment;
  }
  Usage& usage = usage_[route.namespace_name];
  if (usage.comparisons + comparisons > most_comparisons_of_a_namespace) {
    refuse_for_limits(attachment);
    return attachment;
  }
  usage.comparisons += comparisons;

  std::vector<Attachment::Place>& places = attachment.places;
  for (Attachment::Parent& parent : attachment.parents) {
    parent.refusal = find_places(route, parent, places);
  }
  // To sort them takes longer than to find them.
  if (usage.entries + places.size() > most_entries_of_a_namespace) {
    refuse_for_limits(attachment);
    return attachment;
  }
  std::ranges::sort(places, {}, [](const Attachment::Place& place) {
    return std::tie(place.listener->scope, place.host);
  });
  places.erase(std::ranges::unique(places).begin(), places.end());
  make_room(route, attachment, usage);
  return attachment;
}

// An HTTPRoute and a GRPCRoute are never merged, so a host has only the kind of its oldest route.
bool Attacher::is_of_other_kind(const Attachment::Place& place, Kind kind) const {
  const auto found = hosts_.find(place);
  return found != hosts_.end() && found->second.kind != kind;
}

std::optional<Problem> Attacher::find_places(const RouteObject& route,
                                             const Attachment::Parent& parent,
                                             std::vector<Attachment::Place>& places) const {
  // How far the route has come with the listener that suits it best.
  enum class Reach : uint8_t { none, named, admitted, same_host, attached };
  Reach best = Reach::none;
  std::optional<std::string_view> taken;
  const ParentRef& ref = *parent.ref;
  for (ListenerPlan& listener : parent.gateway->listeners) {
    const Gateway::Listener& spec = *listener.spec;
    if ((!ref.section.empty() && ref.section != spec.name) ||
        (ref.port != 0 && ref.port != spec.port)) {
      continue;
    }
    if (!admits(*parent.gateway->spec, spec, route)) {
      best = std::max(best, Reach::named);
      continue;
    }
    best = std::max(best, Reach::admitted);
    for (const std::string& own : route.hosts) {
      const std::optional<std::string_view> host = common_host(spec.host, own);
      if (host && is_of_other_kind({&listener, *host}, route.kind)) {
        best = std::max(best, Reach::same_host);
        taken = host;
      } else if (host) {
        best = Reach::attached;
        places.push_back({.listener = &listener, .host = *host});
      }
    }
  }
  switch (best) {
    case Reach::none:
      return Problem{"NoMatchingParent", "the Gateway has no listener of that name and port"};
    case Reach::named:
      return Problem{"NotAllowedByListeners",
                     "no listener admits routes of this kind from this namespace"};
    case Reach::admitted:
      return Problem{"NoMatchingListenerHostname",
                     "no listener that admits it has a hostname in common with it"};
    case Reach::same_host:
      return Problem{"HostnameConflict", "an older route of another kind has its hostnames"};
    case Reach::attached:
      break;
  }
  if (taken) {
    round_.problems.add(
        route.reference(), "RouteTaken",
        fmt::format("it does not serve {}, which an older route of another kind has",
                    quote(taken->empty() ? "*" : *taken)));
  }
  return std::nullopt;
}

bool Attacher::admits(const Gateway& gateway, const Gateway::Listener& listener,
                      const RouteObject& route) const {
  using enum Gateway::Listener::From;
  if (std::ranges::count(listener.kinds, route.kind) == 0) {
    return false;
  }
  if (listener.from != selected) {
    return listener.from == all ||
           (listener.from == same && route.namespace_name == gateway.namespace_name);
  }
  const auto labels = objects_.namespace_labels.find(route.namespace_name);
  const auto& requirements = listener.selector.requirements;
  return labels != objects_.namespace_labels.end() &&
         requirements.size() <= most_selector_requirements &&
         std::ranges::all_of(requirements, [&labels](const auto& requirement) {
           return meets_requirement(*labels->second, requirement);
         });
}

void Attacher::make_room(const RouteObject& route, Attachment& attachment, Usage& usage) {
  const std::vector<Attachment::Place>& places = attachment.places;
  if (places.empty()) {
    return;
  }
  size_t entries = 0;
  size_t patterns = 0;
  for (const Rule& rule : route.rules) {
    entries += entries_for_one_place(rule);
    for (const Match& match : rule.matches) {
      patterns += match.route.regex.empty() ? 0U : 1U;
    }
  }
  const size_t models =
      round_.readings.for_routes(route.as_owner(), round_.problems).route->models.size();
  entries = std::max<size_t>(entries, 1) * std::max<size_t>(models, 1) * places.size();
  const auto is_crowded = [&](const Attachment::Place& place) {
    const auto host = hosts_.find(place);
    return patterns + (host == hosts_.end() ? 0 : host->second.patterns) > most_patterns_of_a_host;
  };
  if (usage.entries + entries > most_entries_of_a_namespace ||
      usage.patterns + patterns > most_patterns_of_a_namespace) {
    refuse_for_limits(attachment);
    return;
  }
  usage.entries += entries;
  usage.patterns += patterns;
  if (entries_ + entries > max_routes ||
      (patterns > 0 && std::ranges::any_of(places, is_crowded))) {
    attachment.crowded_out = true;
    refuse_for_limits(attachment);
    return;
  }
  entries_ += entries;
  for (const Attachment::Place& place : places) {
    hosts_.try_emplace(place, Host{.kind = route.kind}).first->second.patterns += patterns;
  }
}

}  // namespace rouse::config::gateway
