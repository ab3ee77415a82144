#include "proxy/filters/dispatch/split.h"

#include <algorithm>

#include "base/event/loop.h"
#include "base/text/stable_hash.h"
#include "proxy/filters/dispatch/dice.h"
#include "proxy/filters/dispatch/dispatch.h"
#include "proxy/http/cookies.h"

namespace rouse::proxy {

ServiceSplit::ServiceSplit(const config::Split& split) : has_weights_(!split.weights.empty()) {
  for (const config::SplitRule& rule : split.rules) {
    const bool has_pattern = rule.test == config::SplitRule::Test::header_matches;
    rules_.push_back({rule, has_pattern ? std::optional(Pattern(rule.value)) : std::nullopt});
  }
  uint64_t total = 0;
  for (const auto& [service, weight] : split.weights) {
    if (weight > 0) {
      total += weight;
      shares_.push_back(
          {.service = service, .hash = stable_hash(service), .weights_so_far = total});
    }
  }
  all_weights_ = total + split.invalid;
}

bool ServiceSplit::Rule::applies_to(const Fields& request, MatchBudget& budget) const {
  if (test == Test::cookie_is) {
    std::optional<std::string_view> first;
    for_each_cookie(request, name,
                    [&first](std::string_view cookie) { first = first.value_or(cookie); });
    return first == value;
  }
  const std::optional<std::string_view> header = request.find(name);
  return header && (pattern ? budget.finds(*pattern, *header) : *header == value);
}

Filter::Verdict ServiceSplit::on_request(Request& request, Context& context) const {
  // Elsewhere a tunnel's route has a split only by inheriting the one meant for requests.
  if (request.is_tunnel() && !request.came_to_gateway()) {
    return Continue{};
  }
  MatchBudget budget(context.worker().slow_matches(), context.loop().now());
  const std::optional<std::string_view> service = choose(request, context, budget);
  if (budget.exhausted()) {
    return budget.refusal(431, "a header is too long for the pattern of a canary");
  }
  context.dispatch().service = service.value_or("");
  if (!service) {
    return LocalReply{.reason = Reason::no_backend,
                      .status = 500,
                      .detail = "its route names none that can be used"};
  }
  return Continue{};
}

std::optional<std::string_view> ServiceSplit::choose(const Request& request, Context& context,
                                                     MatchBudget& budget) const {
  for (const Rule& rule : rules_) {
    if (rule.applies_to(request.head.fields, budget)) {
      return rule.service;
    }
  }
  if (all_weights_ == 0) {
    return has_weights_ ? std::string_view() : context.dispatch().service;
  }
  for (const Dispatch::Stay& stay : context.dispatch().stays) {
    if (const auto share = std::ranges::find(shares_, stay.service, &Share::hash);
        share != shares_.end()) {
      return share->service;
    }
  }
  const uint64_t lot = context.worker().get<Dice>().below(all_weights_);
  const auto drawn = std::ranges::upper_bound(shares_, lot, {}, &Share::weights_so_far);
  if (drawn == shares_.end()) {
    return std::nullopt;
  }
  return drawn->service;
}

}  // namespace rouse::proxy
