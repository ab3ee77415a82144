#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/non_copyable.h"
#include "proxy/filters/match_budget.h"
#include "proxy/routing/choices.h"
#include "proxy/routing/route.h"

namespace rouse::proxy {

using MakeRoute = std::function<std::shared_ptr<const Route>(config::RouteEntry)>;

// Routes that match the same heads, and differ in their models.
//
// A client has to be judged before its body is read, and so before its route is known. For that
// there are screens: routes with only the options that decide who may come in. Models that have
// these options alike share one, so the usual set has a single screen.
class ModelSet : NonCopyable {
 public:
  struct Model {
    const Route* route;
    const Route* screen = nullptr;  // Null if the route is closed.
    // The route for a request that has passed the screen's `auth`. Null if that spares nothing.
    std::shared_ptr<const Route> past_auth{};
  };

  // Tells whether no earlier route has its screen.
  bool add(const Route& route);
  // After the last add().
  void make_screens(const MakeRoute& make_route);

  // For all but the model, it stands for the others.
  [[nodiscard]] const Route& first() const { return *models_.front().route; }
  [[nodiscard]] bool meets_conditions(std::string_view method, const Head& request,
                                      MatchBudget& budget) const {
    return conditions_.find(method, request, budget) != nullptr;
  }
  // By a name or an alias. Null if there is none.
  [[nodiscard]] const Model* find(std::string_view name) const;
  [[nodiscard]] const std::deque<Model>& models() const { return models_; }
  // The open ones first.
  [[nodiscard]] std::span<const std::shared_ptr<const Route>> screens() const { return screens_; }
  // The most that any of its routes accepts.
  [[nodiscard]] uint64_t max_body() const { return max_body_; }

 private:
  Choices conditions_;
  std::deque<Model> models_;
  std::unordered_map<std::string_view, const Model*> by_name_;
  std::vector<std::vector<Model*>> screened_alike_;
  std::vector<std::shared_ptr<const Route>> screens_;
  uint64_t max_body_ = 0;
};

}  // namespace rouse::proxy
