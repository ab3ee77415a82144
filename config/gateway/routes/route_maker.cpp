#include "config/gateway/routes/route_maker.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "config/cluster/routes/guards.h"
#include "config/diagnostics.h"
#include "config/gateway/conditions.h"
#include "config/gateway/objects/matches.h"

namespace rouse::config::gateway {
namespace {

void count_attached_route(const Attachment& attachment) {
  const ListenerPlan* last = nullptr;
  for (const Attachment::Place& place : attachment.places) {
    if (std::exchange(last, place.listener) != place.listener) {
      ++place.listener->attached_routes;
    }
  }
}

// For a match that is not served, and whose requests a wider rule would let past their guards.
RouteEntry stand_in_for(const Route& match, const Attachment::Place& place) {
  RouteEntry entry =
      closed_route(match.regex.empty() ? match : covering_prefix(match), Standing::not_served);
  entry.route.host = place.host;
  entry.scope = place.listener->scope;
  return entry;
}

}  // namespace

std::optional<Status> RouteMaker::add(const RouteObject& route) {
  const Attachment attachment = attacher_.attach(route);
  if (attachment.parents.empty()) {
    return Status{};
  }
  BackendResolver resolver(context_.round, context_.grants, context_.policies, route, attachment);
  Tally tally;
  for (const Rule& rule : route.rules) {
    const RuleBackends found = resolver.resolve(rule);
    if (!attachment.places.empty()) {
      add_rule(route, rule, found, attachment, tally);
    }
  }
  std::ranges::move(tally.stand_ins, std::back_inserter(context_.entries));

  const bool is_invalid = tally.fault && tally.sound_rules == 0;
  if (!is_invalid && !attachment.crowded_out) {
    count_attached_route(attachment);
  }
  const auto refuses = [](const Attachment::Parent& parent) { return parent.refusal.has_value(); };
  const bool is_faultless = attachment.parents.size() == route.parents.size() && !tally.fault &&
                            !resolver.fault() && std::ranges::none_of(attachment.parents, refuses);
  if (resolver.pending() || (is_faultless && route.accepted_by == context_.controller)) {
    return std::nullopt;
  }
  Status status;
  for (const Attachment::Parent& parent : attachment.parents) {
    status.parents.push_back({.ref = *parent.ref});
    std::vector<Condition>& conditions = status.parents.back().conditions;
    conditions.reserve(2);
    conditions.push_back(
        true_unless("Accepted", is_invalid && !parent.refusal ? tally.fault : parent.refusal));
    conditions.push_back(true_unless("ResolvedRefs", resolver.fault()));
    if (tally.fault && !is_invalid && !parent.refusal) {
      conditions.push_back(true_because(
          "PartiallyInvalid",
          {.reason = tally.fault->reason, .message = "Dropped Rule: " + tally.fault->message}));
    }
  }
  return status;
}

void RouteMaker::add_rule(const RouteObject& route, const Rule& rule, const RuleBackends& found,
                          const Attachment& attachment, Tally& tally) {
  const auto note = [&](const Problem& fault) {
    keep_first(tally.fault,
               Problem{.reason = fault.reason,
                       .message = fmt::format("spec.rules[{}]: {}", &rule - route.rules.data(),
                                              fault.message)});
  };
  if (rule.fault) {
    note(*rule.fault);
  }
  std::vector<const Route*> sound;
  std::vector<const Route*> faulty;
  for (const Match& match : rule.matches) {
    std::string fault = fault_in(match);
    (fault.empty() && !attachment.crowded_out ? sound : faulty).push_back(&match.route);
    if (!fault.empty()) {
      note({.reason = "UnsupportedValue", .message = std::move(fault)});
    }
  }
  tally.sound_rules += !rule.fault && !sound.empty() ? 1U : 0U;

  RouteCaches& caches = context_.caches;
  Destination unbound = DestinationMaker(context_.round, caches.options, route, rule, found).make();
  Destination destination{
      .standing = unbound.standing, .target = unbound.target, .models = unbound.models};
  const bool redirects = rule.redirect && !rule.fault;
  if (!redirects) {
    destination.options =
        caches.bindings.bind(&rule, nullptr, unbound.options, std::move(unbound.binding));
  }
  const bool is_guarded =
      unbound.standing != Standing::served || unbound.options->restrict_access();

  for (const Attachment::Place& place : attachment.places) {
    if (!place.listener->open) {
      continue;
    }
    if (const Gateway::Listener* listener = place.listener->spec; redirects) {
      destination.options = caches.bindings.bind(
          &rule, listener, unbound.options, {.redirect = redirect_for(*rule.redirect, *listener)});
    }
    for (const Route* match : sound) {
      add_match(*match, place, destination);
    }
    for (size_t index = 0; is_guarded && index < faulty.size(); ++index) {
      tally.stand_ins.push_back(stand_in_for(*faulty[index], place));
    }
  }
}

void RouteMaker::add_match(const Route& match, const Attachment::Place& place,
                           const Destination& destination) {
  std::vector<RouteEntry>& entries = context_.entries;
  if (destination.standing != Standing::served) {
    entries.push_back(closed_route(match, destination.standing));
  } else if (destination.target == nullptr) {
    entries.push_back({.route = match, .action = RouteEntry::Action::no_backend});
  } else {
    context_.forwardings.push_back({.entry = entries.size(), .target = destination.target});
    entries.push_back({.route = match, .service = destination.target->name});
  }
  RouteEntry& entry = entries.back();
  if (destination.standing == Standing::served) {
    entry.route.options = destination.options;
  }
  entry.route.models.assign(destination.models.begin(), destination.models.end());
  entry.route.host = place.host;
  entry.scope = place.listener->scope;
}

std::string RouteMaker::fault_in(const Match& match) {
  if (!match.fault.empty() || match.route.regex.empty()) {
    return match.fault;
  }
  const auto* fault =
      std::get_if<std::string>(&context_.caches.patterns.compile(match.route.regex));
  return fault == nullptr ? "" : fmt::format("a pattern is not one for RE2: {}", quote(*fault));
}

}  // namespace rouse::config::gateway
