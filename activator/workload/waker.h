#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "activator/workload/demand.h"
#include "activator/workload/sizer.h"

namespace rouse::activator {

// Runs a workload's lifecycle: it gathers what each step observes, and carries out its action.
class Waker : NonCopyable {
 public:
  struct Callbacks {
    std::function<void()> on_change;  // Must only schedule work.
    // These three are as in ScaleTarget.
    std::function<void(std::function<void(std::optional<Failure>)>)> preflight;
    std::function<void(unsigned to)> resize;
    std::function<void(const std::string& cause)> give_up;
    std::function<void()> on_awake;
    std::function<void()> on_failed;
  };

  Waker(WorkloadState& workload, Demand& demand, const Sizer& sizer, const Drain& drain,
        PoolMember& pool, Callbacks callbacks);

  // Takes every step that is due, and tells when to come again.
  Instant reconcile();
  // Requests that are held stay so, and begin another wake once the size is 0.
  void cancel();
  // Goes on with a wake whose replicas an earlier rouse started at that time.
  void resume(Instant started);

  // The place of its wake in the order of wakes: that of the oldest which it is woken for.
  [[nodiscard]] Instant seniority() const { return wait_ ? wait_->seniority : end_of_time; }
  // Whether its wake waits for room in a pool, for itself or for a need.
  [[nodiscard]] bool waits_for_room() const;
  // What a queued wake waits for in its own pool, as a clause.
  [[nodiscard]] std::string pool_obstacle() const;

 private:
  // What a wake has gathered on its way.
  struct Wait {
    Instant seniority;
    bool checked = false;  // Its preflight has ended, or it needs none.
    std::optional<Failure> defect;
    Lifeline lifeline;
  };
  struct Deserted {
    Instant at;
    Instant seniority;
  };

  [[nodiscard]] lifecycle::Observed observe() const;
  [[nodiscard]] std::optional<WakeEvent::Failed> futility() const;
  unsigned claim_room();
  void take(const lifecycle::Step& step);
  void begin(const lifecycle::Begin& action);
  void succeed(const lifecycle::Succeed& action);
  void fail(const lifecycle::Fail& action, std::optional<WakeEvent::Failed> futile);
  void end(const WakeEvent& event);
  [[nodiscard]] std::string start_obstacle() const;
  [[nodiscard]] bool queued() const {
    return std::holds_alternative<lifecycle::Queued>(workload_.lifecycle);
  }

  WorkloadState& workload_;
  Demand& demand_;
  const Sizer& sizer_;
  const Drain& drain_;
  PoolMember& pool_;
  Callbacks callbacks_;
  std::unique_ptr<Wait> wait_;
  Deserted deserted_;
  Instant last_start_;
};

}  // namespace rouse::activator
