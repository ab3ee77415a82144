#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/pattern.h"
#include "config/model/splitting.h"
#include "proxy/filters/filter.h"
#include "proxy/filters/match_budget.h"

namespace rouse::proxy {

// Chooses a request's service: by the first rule that applies, else by its affinity cookie, else
// at random by weight.
class ServiceSplit final : public Filter {
 public:
  explicit ServiceSplit(const config::Split& split);

  Verdict on_request(Request& request, Context& context) const override;
  [[nodiscard]] bool applies_to_tunnels() const override { return true; }

 private:
  struct Rule : config::SplitRule {
    [[nodiscard]] bool applies_to(const Fields& request, MatchBudget& budget) const;

    std::optional<Pattern> pattern;
  };

  struct Share {
    std::string service;
    uint32_t hash = 0;
    uint64_t weights_so_far = 0;  // Its own included.
  };

  // Unset for the share of the backends that cannot be used.
  [[nodiscard]] std::optional<std::string_view> choose(const Request& request, Context& context,
                                                       MatchBudget& budget) const;

  std::vector<Rule> rules_;
  std::vector<Share> shares_;  // Those above 0.
  uint64_t all_weights_ = 0;   // That of the backends that cannot be used comes last.
  bool has_weights_;
};

}  // namespace rouse::proxy
