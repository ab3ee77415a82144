#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "base/memory/block_pool.h"
#include "proxy/http/request.h"
#include "proxy/routing/model_set.h"

namespace rouse::proxy {

class HostRoutes;

// The routes among which a request's model chooses. It is valid for as long as their table.
struct ModelOffer {
  // Null if none has that name.
  [[nodiscard]] const ModelSet::Model* find(std::string_view name) const;

  const HostRoutes* host = nullptr;  // Null if the request is not routed by model.
  std::vector<const ModelSet*, PoolAllocator<const ModelSet*>> sets{};  // The foremost first.
  // A route of the same path without a model. Its set is the last.
  const ModelSet::Model* fallback = nullptr;
  // For ".../models" and ".../models/NAME": where "/models" ends in the canonical path.
  std::optional<size_t> listing{};
};

// The routes of one host that have models. Its work for a request grows with their different paths
// and conditions, and not with the models.
class HostModels {
 public:
  // Tells whether no earlier route has both its match and its screen.
  bool add(const Route& route);
  // After the last add(), for each route of the host that has no model.
  void consider_as_fallback(const Route& route);
  // Last of all.
  void finish(const MakeRoute& make_route);

  // It has no sets if `plain`, the best route without a model, goes first. That may be null.
  [[nodiscard]] ModelOffer offer(const Request& request, const Route* plain,
                                 MatchBudget& budget) const;

 private:
  void add_sets_under(std::string_view base, const Head& request, MatchBudget& budget,
                      ModelOffer& offer) const;

  std::map<config::Route, ModelSet, config::ByMatch> by_match_;
  std::vector<const ModelSet*> sets_;  // The foremost first.
  std::map<const Route*, ModelSet> fallbacks_;
};

}  // namespace rouse::proxy
