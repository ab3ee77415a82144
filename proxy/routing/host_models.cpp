#include "proxy/routing/host_models.h"

#include <algorithm>
#include <compare>
#include <utility>

#include "proxy/filters/headers/cors.h"
#include "proxy/routing/host_guards.h"

namespace rouse::proxy {
namespace {

constexpr std::string_view models_segment = "/models";

// A route's own path may have that segment too, and so may a name, so the first after `prefix`
// counts.
std::optional<size_t> end_of_models_segment(std::string_view path, std::string_view prefix) {
  const size_t overlap = path == prefix ? models_segment.size() : 1;
  const size_t from = prefix.size() - std::min(overlap, prefix.size());
  for (size_t place = path.find(models_segment, from); place != std::string_view::npos;
       place = path.find(models_segment, place + 1)) {
    if (const size_t end = place + models_segment.size(); end == path.size() || path[end] == '/') {
      return end;
    }
  }
  return std::nullopt;
}

// A model is listed whichever methods it is for.
bool is_listed_for(const ModelSet& set, const Head& request, MatchBudget& budget) {
  const auto& methods = set.first().route.methods;
  return set.meets_conditions(methods.empty() ? std::string_view() : methods.front(), request,
                              budget);
}

bool is_closed_model(const Route& route) {
  return route.action != Route::Action::forward && route.is_guard();
}

bool have_one_path(const config::Route& a, const config::Route& b) {
  return a.path == b.path && a.regex == b.regex && a.exact == b.exact;
}

}  // namespace

const ModelSet::Model* ModelOffer::find(std::string_view name) const {
  for (const ModelSet* set : sets) {
    if (const ModelSet::Model* model = set->find(name)) {
      return model;
    }
  }
  return nullptr;
}

bool HostModels::add(const Route& route) {
  config::Route match = route.route;
  match.models.clear();
  const auto [entry, is_new] = by_match_.try_emplace(std::move(match));
  if (is_new) {
    const auto yields = [&route](const ModelSet* set) {
      const Route& other = set->first();
      return route.path_precedes(other) ||
             (!other.path_precedes(route) &&
              std::is_gt(compare_conditions(route.route, other.route)));
    };
    sets_.insert(std::ranges::find_if(sets_, yields), &entry->second);
  }
  return entry->second.add(route);
}

// A backend may know a guarded model by names that rouse does not, such as "Big:latest" for "big".
// So it must get no unknown name past that guard. A closed route no longer tells its service, so
// the fallback may lead there.
void HostModels::consider_as_fallback(const Route& route) {
  const auto has_its_path = [&route](const ModelSet* set) {
    return have_one_path(set->first().route, route.route);
  };
  const auto would_be_opened = [&](const ModelSet* set) {
    return std::ranges::any_of(set->models(), [&](const ModelSet::Model& model) {
      return could_lead_round(route, *model.route) ||
             (is_closed_model(*model.route) && has_its_path(set));
    });
  };
  if (std::ranges::any_of(sets_, has_its_path) && std::ranges::none_of(sets_, would_be_opened)) {
    fallbacks_[&route].add(route);
  }
}

void HostModels::finish(const MakeRoute& make_route) {
  for (auto& [match, set] : by_match_) {
    set.make_screens(make_route);
  }
  for (auto& [route, set] : fallbacks_) {
    set.make_screens(make_route);
  }
}

ModelOffer HostModels::offer(const Request& request, const Route* plain,
                             MatchBudget& budget) const {
  const Head& head = request.head;
  const std::string_view path = request.canonical_path();
  const std::string_view method = preflight_method(head).value_or(head.method);
  const bool reads = (method == "GET" || method == "HEAD") && head.upgrade.empty();
  ModelOffer offer;
  for (const ModelSet* set : sets_) {
    const Route& route = set->first();
    if (plain != nullptr && plain->path_precedes(route)) {
      break;
    }
    if (!route.covers(path, budget)) {
      continue;
    }
    if (reads && offer.sets.empty()) {
      offer.listing = end_of_models_segment(path, route.route.path);
    }
    if (offer.listing ? is_listed_for(*set, head, budget)
                      : set->meets_conditions(method, head, budget)) {
      offer.sets.push_back(set);
    }
  }
  if (offer.sets.empty()) {
    if (!reads || plain != nullptr) {
      return {};
    }
    offer.listing = end_of_models_segment(path, "/");
  }
  const auto fallback = offer.sets.empty() ? fallbacks_.end() : fallbacks_.find(plain);
  const bool falls_back =
      fallback != fallbacks_.end() && !offer.sets.back()->first().path_precedes(*fallback->first);
  if (offer.listing) {
    add_sets_under(path.substr(0, *offer.listing - models_segment.size() + 1), head, budget, offer);
  }
  if (falls_back) {
    offer.sets.push_back(&fallback->second);
    offer.fallback = &fallback->second.models().front();
  }
  return offer;
}

// "/v1/models" also lists what is routed only at "/v1/embeddings".
void HostModels::add_sets_under(std::string_view base, const Head& request, MatchBudget& budget,
                                ModelOffer& offer) const {
  const auto offered = static_cast<std::ptrdiff_t>(offer.sets.size());
  for (const ModelSet* set : sets_) {
    const Route& route = set->first();
    if ((route.pattern ? route.pattern->literal_start() : route.route.path).starts_with(base) &&
        std::count(offer.sets.begin(), offer.sets.begin() + offered, set) == 0 &&
        is_listed_for(*set, request, budget)) {
      offer.sets.push_back(set);
    }
  }
}

}  // namespace rouse::proxy
