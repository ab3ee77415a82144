#pragma once

#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "proxy/filters/match_budget.h"
#include "proxy/http/head.h"
#include "proxy/routing/route.h"
#include "proxy/routing/text_map.h"

namespace rouse::proxy {

// Greater if `a` wins for having methods, else more headers, else more query parameters.
std::strong_ordering compare_conditions(const config::Route& a, const config::Route& b);

// The routes of one path or pattern, which differ in their methods, headers and query.
class Choices {
 public:
  void add(const Route& route);
  // `method` stands in for the request's own.
  [[nodiscard]] const Route* find(std::string_view method, const Head& request,
                                  MatchBudget& budget) const;

 private:
  struct Choice {
    const Route* route;
    size_t place;  // In the order of add().
  };

  // Routes that look at the same things, so that one lookup chooses among them.
  struct Group {
    [[nodiscard]] const Choice* find(std::string_view method, const Head& request) const;

    Choice first;
    TextMap<Choice> by_values;
  };

  std::vector<Group> groups_;             // The foremost first.
  const Route* unconditional_ = nullptr;  // It yields to every group. Most paths have only this.
  size_t added_ = 0;
};

}  // namespace rouse::proxy
