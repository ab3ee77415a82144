#include "activator/service/needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

namespace rouse::activator {

bool Needs::ByName::operator()(const Needs* a, const Needs* b) const {
  return std::tie(a->name_, a) < std::tie(b->name_, b);
}

Needs::~Needs() {
  set({});
  forget_former();
  for (Needs* dependant : dependants_) {
    std::erase(dependant->needs_, this);
    dependant->former_.erase(this);
    dependant->on_news_();
  }
}

void Needs::set(const std::vector<Needs*>& needs) {
  if (needs == needs_) {
    return;
  }
  former_.insert(needs_.begin(), needs_.end());
  needs_ = needs;
  for (Needs* need : needs_) {
    former_.erase(need);
    need->dependants_.insert(this);
    need->on_news_();
  }
  claim(claim_);
  on_news_();
}

void Needs::forget_former() {
  for (Needs* need : std::exchange(former_, {})) {
    need->dependants_.erase(this);
    set_claim_on(*need, std::nullopt);
  }
}

void Needs::claim(std::optional<Instant> since) {
  claim_ = since;
  for (Needs* need : needs_) {
    set_claim_on(*need, shares_workload_with(*need) ? std::nullopt : since);
  }
}

void Needs::set_claim_on(Needs& need, std::optional<Instant> since) {
  const auto known = need.claimants_.find(this);
  if (since == (known == need.claimants_.end() ? std::nullopt : std::optional(known->second))) {
    return;
  }
  if (known != need.claimants_.end()) {
    need.claims_.erase(need.claims_.find(known->second));
    need.claimants_.erase(known);
  }
  if (since) {
    need.claimants_[this] = *since;
    need.claims_.insert(*since);
  }
  need.on_news_();
}

// It would keep itself up for ever.
bool Needs::shares_workload_with(const Needs& other) const {
  return !standing_.workload.empty() && standing_.workload == other.standing_.workload;
}

const Needs* Needs::outside_claimant() const {
  const auto outside = std::ranges::find_if(claimants_, [this](const auto& claim) {
    return claim.second != ObservedNeeds::dozing &&
           (standing_.environment.empty() ||
            claim.first->standing_.environment != standing_.environment);
  });
  return outside == claimants_.end() ? nullptr : outside->first;
}

void Needs::publish(Standing standing) {
  if (standing.environment != standing_.environment) {
    std::ranges::for_each(needs_, [](const Needs* need) { need->on_news_(); });
  }
  if (standing != standing_) {
    standing_ = std::move(standing);
    for (const auto& [dependant, since] : claimants_) {
      dependant->on_news_();
    }
  }
}

ObservedNeeds Needs::observe() const {
  constexpr size_t longest_cause = 1000;  // It grows along a chain of needs.
  const Needs* claimant = outside_claimant();
  ObservedNeeds observed{.needed_since = needed_since(),
                         .dependant = claimant != nullptr ? claimant->name_ : ""};
  if (claims_.contains(ObservedNeeds::dozing)) {
    const auto dozes = [](const auto& claim) { return claim.second == ObservedNeeds::dozing; };
    observed.dozing_dependant = std::ranges::find_if(claimants_, dozes)->first->name_;
  }
  for (const Needs* need : needs_) {
    const Standing& standing = need->standing_;
    if (standing.serving || shares_workload_with(*need)) {
      continue;
    }
    observed.waits_for_room = observed.waits_for_room || standing.waits_for_room;
    if (observed.obstacle.empty()) {
      observed.obstacle = fmt::format("it needs {}, which is not ready{}{}", need->name_,
                                      standing.obstacle.empty() ? "" : ": ", standing.obstacle);
    }
    if (const auto& failed = standing.failed_wake;
        failed && (!observed.failure || observed.failure->time < failed->time)) {
      observed.failure = failed;
      observed.failure->failure.cause =
          fmt::format("it needs {}, whose wake failed: {:.{}}", need->name_, failed->failure.cause,
                      longest_cause);
    }
  }
  return observed;
}

bool Needs::may_be_needed() const {
  return outside_claimant() != nullptr ||
         std::ranges::any_of(dependants_,
                             [](const Needs* dependant) { return !dependant->standing_.synced; });
}

Instant Needs::needed_since() const { return claims_.empty() ? end_of_time : *claims_.begin(); }

}  // namespace rouse::activator
