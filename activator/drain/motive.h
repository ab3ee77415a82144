#pragma once

#include <optional>
#include <string>
#include <vector>

#include "activator/drain/reason.h"
#include "activator/state/workload_state.h"

namespace rouse::activator {

// Why a workload's replicas are to be taken away, and how many. It keeps the order, if there is
// one.
class Motive : NonCopyable {
 public:
  explicit Motive(const WorkloadState& workload) : workload_(workload) {}
  ~Motive();

  // The stronger of two orders counts, and the callers of both hear of its end.
  void take_order(const SleepOrder& order, OnOrderDone on_done);
  void end_order(const std::optional<OrderRefusal>& refusal);
  [[nodiscard]] const std::optional<SleepOrder>& order() const { return order_; }
  [[nodiscard]] bool ordered_to_doze() const { return order_ && order_->doze; }
  [[nodiscard]] bool forced() const { return order_ && order_->force; }
  // A forced order has waited for long enough.
  [[nodiscard]] bool overdue() const {
    return order_ && order_->force && workload_.now() >= order_->deadline;
  }

  // The reason stays as it is while replicas are being stopped for it.
  void commit() { committed_ = reason(); }
  void release() { committed_.reset(); }

  [[nodiscard]] DrainReason reason() const;
  [[nodiscard]] unsigned goal() const;  // How many replicas stay in service.
  [[nodiscard]] bool dozes() const;     // The others are paused rather than stopped.
  // When idleness next calls for a shrink or a doze.
  [[nodiscard]] Instant idle_due_at() const;
  // Why nothing may be taken away now.
  [[nodiscard]] std::optional<std::string> hindrance() const;
  [[nodiscard]] bool unresponsive(const Replica& replica) const;

 private:
  const WorkloadState& workload_;
  std::optional<SleepOrder> order_;
  std::vector<OnOrderDone> callers_;
  std::optional<DrainReason> committed_;
};

}  // namespace rouse::activator
