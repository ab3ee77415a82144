#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "activator/drain/reason.h"
#include "activator/state/workload_state.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

// Knows whether a workload is wanted up, and by whom.
class Demand : NonCopyable {
 public:
  struct Want {
    lifecycle::Demand urgency = lifecycle::Demand::none;
    WakeCause cause;
  };

  // `on_change` must only schedule work.
  Demand(const WorkloadState& workload, std::function<void()> on_change)
      : workload_(workload), on_change_(std::move(on_change)) {}

  [[nodiscard]] Want want() const;
  // The same without what its environment asks of it.
  [[nodiscard]] Want own_want() const;
  // Whether a request wakes it.
  [[nodiscard]] bool wakeable() const;

  void note_peer_waits();
  // Its replicas go in order to start again. `why` is outdated, unresponsive or restart.
  void note_restart(DrainReason why) { restart_ = why; }
  [[nodiscard]] bool restarting() const { return restart_.has_value(); }
  // The wake that the two above asked for is over. A restart outlasts it while settings wait.
  void forget();

  // rouse no longer scales it, and nobody else would ever wake it.
  void release();
  [[nodiscard]] bool releasing() const { return release_at_.has_value(); }
  // Whether a release has yet to set the size or to end a doze. From then on the platform does the
  // rest.
  [[nodiscard]] bool owes_wake() const;
  // Ends a release that is over. Tells when to come again.
  Instant sync_release();

  // For a wake that waits for room in a pool: whether all who wanted it have left.
  [[nodiscard]] bool deserted() const;
  // Finds that out, and tells when to come again.
  Instant watch_callers();

 private:
  struct Callers {
    Instant next_poll;
    Instant none_since = end_of_time;
    Lifeline lifeline;
  };

  [[nodiscard]] Want want_beside_requests() const;

  const WorkloadState& workload_;
  std::function<void()> on_change_;
  Instant peer_waits_until_;
  std::optional<DrainReason> restart_;
  std::optional<Instant> release_at_;
  std::unique_ptr<Callers> callers_;
};

}  // namespace rouse::activator
