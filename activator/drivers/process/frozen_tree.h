#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/scale_target.h"
#include "base/process/freezer.h"
#include "base/process/page_out.h"

namespace rouse::activator {

// A supervisor's descendants, from when they begin to be frozen until they are thawed. Destroying
// this ends the work on them and leaves them frozen, as an upgrade needs.
class FrozenTree : NonCopyable {
 public:
  struct Order {
    pid_t supervisor = 0;
    std::vector<pid_t> frozen_already;
    std::function<void(std::optional<Failure>)> on_frozen;
    std::function<void()> on_paged_out;
  };

  // It signals nothing before the loop runs, and the callbacks come from there.
  FrozenTree(Loop& loop, Order order);

  // Nothing else may be done with this afterwards.
  void thaw() const { rouse::thaw(frozen_); }
  // Tells whoever still waits for the freeze.
  void end_freeze(const std::optional<Failure>& failure);

  [[nodiscard]] const std::vector<pid_t>& processes() const { return frozen_; }
  [[nodiscard]] const std::optional<PagedOut>& paged_out() const { return paged_out_; }

 private:
  void take(std::optional<std::string> cause);

  Loop& loop_;
  Order order_;
  std::vector<pid_t> frozen_;
  Freezer freezer_;
  std::optional<PageOut> page_out_;
  std::optional<PagedOut> paged_out_;
};

}  // namespace rouse::activator
