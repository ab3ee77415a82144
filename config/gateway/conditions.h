#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "config/cluster/problems.h"
#include "config/gateway/objects/status.h"

namespace rouse::config::gateway {

// A condition has room for one reason.
inline void keep_first(std::optional<Problem>& kept, std::optional<Problem> next) {
  if (!kept) {
    kept = std::move(next);
  }
}

inline Condition true_because(std::string_view type, const Problem& cause) {
  return {.type = std::string(type),
          .status = "True",
          .reason = std::string(cause.reason),
          .message = cause.message};
}

// The reason for one that is true is its own name.
inline Condition true_unless(std::string_view type, const std::optional<Problem>& fault) {
  if (!fault) {
    return true_because(type, {.reason = type});
  }
  Condition condition = true_because(type, *fault);
  condition.status = "False";
  return condition;
}

}  // namespace rouse::config::gateway
