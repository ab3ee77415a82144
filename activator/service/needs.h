#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "activator/members/member.h"

namespace rouse::activator {

// A service's ties to those that it needs, and to those that need it. Either end may go first.
class Needs : NonCopyable {
 public:
  // What its neighbours know of a service. Only a change of this reaches them, so that news does
  // not run along a whole chain.
  struct Standing {
    std::string workload;
    std::string environment;
    bool synced = false;
    bool serving = false;
    bool waits_for_room = false;
    std::string obstacle;
    std::optional<DatedFailure> failed_wake;

    bool operator==(const Standing&) const = default;
  };

  // `on_news` must only schedule work.
  Needs(std::string name, std::function<void()> on_news)
      : name_(std::move(name)), on_news_(std::move(on_news)) {}
  ~Needs();

  // Those that it no longer names stay needed until forget_former().
  void set(const std::vector<Needs*>& needs);
  void forget_former();
  // While the service is up, so must its needs be. `since` is as in ObservedNeeds.
  void claim(std::optional<Instant> since);
  void publish(Standing standing);

  [[nodiscard]] ObservedNeeds observe() const;
  [[nodiscard]] bool has_dependants() const { return !dependants_.empty(); }
  // From outside its environment, and also while it is not yet known whether a dependant is up.
  [[nodiscard]] bool may_be_needed() const;
  [[nodiscard]] Instant needed_since() const;

 private:
  // So that news goes round in the same order in every run.
  struct ByName {
    bool operator()(const Needs* a, const Needs* b) const;
  };

  void set_claim_on(Needs& need, std::optional<Instant> since);
  [[nodiscard]] bool shares_workload_with(const Needs& other) const;
  [[nodiscard]] const Needs* outside_claimant() const;

  std::string name_;
  std::function<void()> on_news_;
  Standing standing_;
  std::vector<Needs*> needs_;
  std::set<Needs*, ByName> former_;
  std::set<Needs*, ByName> dependants_;
  std::map<Needs*, Instant, ByName> claimants_;  // The dependants that are up.
  std::multiset<Instant> claims_;                // Theirs, so that the earliest is at hand.
  std::optional<Instant> claim_;
};

}  // namespace rouse::activator
