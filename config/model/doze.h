#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time/time.h"
#include "config/model/driver.h"
#include "config/model/pool.h"

namespace rouse::config {

// How a backend rests without losing its state.
struct Doze {
  // A request to the backend, without a body.
  struct Post {
    std::string target;  // A path, and perhaps a query.

    bool operator==(const Post&) const = default;
  };
  using Step = std::variant<Post, Command>;

  Duration after = 1min;  // Of idle time.
  // Both or neither. Without them a process is frozen.
  std::vector<Step> pause;
  std::vector<Step> resume;
  // What one backend still holds in its pool. Unset: all that it holds while it is awake.
  std::optional<Resources> resources;

  bool operator==(const Doze&) const = default;
};

}  // namespace rouse::config
