#pragma once

#include <string_view>

#include "proxy/filters/match_budget.h"
#include "proxy/http/request.h"
#include "proxy/routing/guarded_paths.h"
#include "proxy/routing/route.h"

namespace rouse::proxy {

// The routes of one host that turn requests away. A backend does not read a request quite as the
// router does, so they also keep whatever it could take for one of theirs.
class HostGuards {
 public:
  // The route that a request has matched, and the method by which it has.
  struct Routed {
    const Request& request;
    std::string_view method;
    const Route& route;
    bool by_model = false;       // Its model has chosen among all the routes that match its head.
    bool of_wider_host = false;  // The route is not among the guards, and goes before none of them.
  };

  // `repeats` tells that an earlier one differs only in its model and its service.
  void add(const Route& guard, bool repeats);
  // Whether it could reach what a guard keeps, without the checks of that guard.
  [[nodiscard]] bool are_evaded_by(const Routed& routed, MatchBudget& budget) const;

 private:
  [[nodiscard]] bool evaded_by_spelling(const Routed& routed, MatchBudget& budget) const;
  [[nodiscard]] bool evaded_by_rewrite(const Routed& routed, MatchBudget& budget) const;

  GuardedPaths as_sent_;
  GuardedPaths at_backends_;  // After each guard's own rewrite.
  const Route* first_ = nullptr;
  bool all_check_alike_ = true;
};

// Whether `route` leads to a service behind `guard` without its checks.
bool could_lead_round(const Route& route, const Route& guard);

}  // namespace rouse::proxy
