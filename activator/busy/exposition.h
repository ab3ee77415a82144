#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/time/time.h"

namespace rouse::activator {

// One line of Prometheus' text format.
struct ExposedSeries {
  static constexpr size_t label_limit = 1024;

  std::vector<std::pair<std::string_view, std::string>> labels;
  double value = 0;  // It may be infinite or NaN.
  std::optional<WallTime> time;

  // Empty if it has none of that name, which is the same to Prometheus.
  [[nodiscard]] std::string_view label(std::string_view name) const;
};

// Visits each series called `name`, in one pass. If one is malformed it stops, and returns a clause
// that quotes nothing of `text`. Other lines are not looked into.
[[nodiscard]] std::optional<std::string> for_each_series(
    std::string_view text, std::string_view name,
    const std::function<void(const ExposedSeries&)>& visit);

}  // namespace rouse::activator
