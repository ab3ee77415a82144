#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "activator/driver.h"
#include "activator/gate.h"
#include "activator/readiness.h"
#include "activator/status.h"
#include "base/backoff.h"

namespace rouse::activator {

// Decides when one service wakes and sleeps. It lives on the control loop, and shares nothing with
// its gates on the workers: it posts them rotations, and asks them for their usage.
//
// Whatever happens only schedules reconcile(), which compares what is with what should be.
class Service : Pinned {
 public:
  Service(const config::Service& settings, Executor& control, std::span<Executor* const> workers,
          Quota& held_bytes, std::unique_ptr<Driver> driver, Readiness::StartProber start_prober);

  [[nodiscard]] const config::Service& settings() const { return settings_; }
  [[nodiscard]] Gate& gate(size_t worker) const { return *gates_.at(worker); }
  [[nodiscard]] const Driver& driver() const { return *driver_; }

  // Calls back on the control loop, once every worker has answered.
  void inspect(std::function<void(Status)> callback);
  // No wake starts after this.
  void shut_down();

 private:
  enum class Phase : uint8_t {
    steady,       // At whatever size it has, 0 too.
    waking,       // From zero, until a backend is ready or the wake fails.
    withdrawing,  // The rotation is empty, and the workers are confirming that they are idle.
    shrinking,    // The driver is returning to `min`.
  };

  void reconcile();
  void follow_size();
  void replace_backend(const Failure& failure);
  void consider_waking();
  void pursue_wake();
  void fail_wake(Failure failure);
  void consider_sleeping();
  void survey_for_sleep();
  void decide_sleep(const Usage& usage);
  void finish_shrinking();
  void enter(Phase phase);
  void publish_rotation();
  void log_state();
  void survey(std::function<void(const Usage&)> callback);
  void look_again_at(Instant time) { next_look_ = std::min(next_look_, time); }

  [[nodiscard]] const Report& report() const { return driver_->report(); }
  [[nodiscard]] bool above_min() const;
  [[nodiscard]] Instant retention_end(const Usage& usage) const;
  [[nodiscard]] std::string obstacle() const;
  [[nodiscard]] State state() const;

  const config::Service& settings_;
  Executor& control_;
  Log log_;
  Quota held_requests_;
  std::vector<std::unique_ptr<Gate>> gates_;
  Timer reconcile_timer_;
  Timer next_look_timer_;
  Instant next_look_;
  Readiness readiness_;
  std::unique_ptr<Driver> driver_;

  Phase phase_ = Phase::steady;
  uint64_t phase_changes_ = 0;
  std::vector<ReadyBackend> ready_;
  Rotation rotation_;
  bool rotation_due_ = false;
  bool closed_ = false;
  // The last size that rouse asked for or found.
  unsigned known_size_ = 0;

  // A request that is held under the current rotation.
  std::optional<Visit> demand_;
  // A backend has died while it was wanted.
  bool replacing_ = false;
  unsigned short_lives_ = 0;
  Instant ready_at_;
  Instant wake_began_;
  bool wake_asked_for_ = false;
  Instant next_resize_;
  Backoff wake_retries_{100ms, 1s};

  // Nothing has been ready since the last wake failed.
  bool failing_ = false;
  Instant retry_at_;
  Backoff failures_{1s, 1min};

  // When the size last counted as wanted without a request.
  std::optional<Instant> wanted_at_;
  Instant next_survey_;
  bool surveying_ = false;
  Backoff shrink_retries_{1s, 30s};

  State logged_state_ = State::asleep;
  Instant state_since_;
  std::optional<Visit> woken_by_;
  std::optional<DatedFailure> last_failure_;
  std::optional<Failure> logged_failure_;
};

}  // namespace rouse::activator
