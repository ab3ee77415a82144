#include "proxy/routing/choices.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "proxy/routing/conditions.h"

namespace rouse::proxy {
namespace {

bool look_at_the_same(const config::Route& a, const config::Route& b) {
  const auto same_name = [](const auto& x, const auto& y) { return x.first == y.first; };
  return a.methods.empty() == b.methods.empty() &&
         std::ranges::equal(a.headers, b.headers, same_name) &&
         std::ranges::equal(a.query, b.query, same_name);
}

std::optional<std::string> first_query_value(std::string_view query, std::string_view name) {
  while (!query.empty()) {
    std::string_view parameter = take_until(query, '&');
    if (form_decode(take_until(parameter, '=')) == name) {
      return form_decode(parameter);
    }
  }
  return std::nullopt;
}

// What the request has for the names of `model`, a line each. No value has a line break, so one
// stands for a missing value.
Text values_of_request(const config::Route& model, const Head& request) {
  Text values;
  for (const auto& header : model.headers) {
    // The codecs take Upgrade out of the fields.
    const bool is_upgrade = !request.upgrade.empty() && header.first == "upgrade";
    values.append(is_upgrade ? std::string_view(request.upgrade)
                             : request.fields.find(header.first).value_or("\n"));
    values.push_back('\n');
  }
  for (const auto& parameter : model.query) {
    const auto value = first_query_value(query_of(request.target), parameter.first);
    values.append(value ? percent_encode(*value) : "\n").push_back('\n');
  }
  return values;
}

std::string values_of_route(const config::Route& route) {
  std::string values;
  for (const auto& header : route.headers) {
    values.append(header.second).push_back('\n');
  }
  for (const auto& parameter : route.query) {
    values.append(percent_encode(parameter.second)).push_back('\n');
  }
  return values;
}

}  // namespace

std::strong_ordering compare_conditions(const config::Route& a, const config::Route& b) {
  const auto weight = [](const config::Route& route) {
    return std::tuple(!route.methods.empty(), route.headers.size(), route.query.size());
  };
  return weight(a) <=> weight(b);
}

void Choices::add(const Route& route) {
  const config::Route& match = route.route;
  if (match.methods.empty() && match.headers.empty() && match.query.empty()) {
    unconditional_ = unconditional_ != nullptr ? unconditional_ : &route;
    return;
  }
  const Choice choice{.route = &route, .place = added_++};
  auto group = std::ranges::find_if(
      groups_, [&match](const Group& g) { return look_at_the_same(g.first.route->route, match); });
  if (group == groups_.end()) {
    const auto yields = [&match](const Group& g) {
      return std::is_lt(compare_conditions(g.first.route->route, match));
    };
    group = groups_.insert(std::ranges::find_if(groups_, yields), {.first = choice});
  }
  const std::string values = values_of_route(match);
  if (match.methods.empty()) {
    group->by_values.emplace(values, choice);
  }
  for (const std::string& method : match.methods) {
    group->by_values.emplace(values + method, choice);
  }
}

// Among groups of equal weight the earliest route wins, whichever group has it.
const Route* Choices::find(std::string_view method, const Head& request,
                           MatchBudget& budget) const {
  const Choice* best = nullptr;
  for (const Group& group : groups_) {
    const config::Route& model = group.first.route->route;
    if (best != nullptr && (best->place < group.first.place ||
                            std::is_gt(compare_conditions(best->route->route, model)))) {
      break;
    }
    if (!budget.spend(cost_of_conditions(model, request))) {
      return nullptr;
    }
    if (const Choice* found = group.find(method, request);
        found != nullptr && (best == nullptr || found->place < best->place)) {
      best = found;
    }
  }
  if (best != nullptr) {
    return best->route;
  }
  return unconditional_ != nullptr && budget.spend(1) ? unconditional_ : nullptr;
}

const Choices::Choice* Choices::Group::find(std::string_view method, const Head& request) const {
  const config::Route& model = first.route->route;
  Text key = values_of_request(model, request);
  if (!model.methods.empty()) {
    key.append(method);
  }
  auto found = by_values.find(std::string_view(key));
  if (found == by_values.end() && !model.methods.empty() && method == "HEAD" &&
      model.get_implies_head) {
    key.resize(key.size() - method.size());
    found = by_values.find(std::string_view(key.append("GET")));
  }
  return found != by_values.end() ? &found->second : nullptr;
}

}  // namespace rouse::proxy
