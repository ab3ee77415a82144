#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "activator/drain/cordons.h"
#include "activator/drain/reason.h"
#include "activator/drain/shrink_plan.h"
#include "activator/drain/work_watch.h"
#include "base/time/backoff.h"

namespace rouse::activator {

// Takes replicas away without touching one that works: it cordons them, has every gate confirm that
// they are empty, has them read as idle, and only then stops them. It follows from its reason, and
// ends when that goes. A doze is a drain of all that ends in a pause rather than a stop.
//
// Requests do not report their end. Gates are polled, and only when a shrink could be due.
class Drain : NonCopyable {
 public:
  // Busy checks begin this long before a removal, which covers the lag of their sources.
  static constexpr Duration reading_lead = 1min;

  struct Callbacks {
    std::function<void()> on_change;  // Must only schedule work.
    std::function<void(const Cut&)> shrink;
    std::function<void()> doze;  // In place of that. The cordon then lasts until end_doze().
    // The size is `to` if it worked. Otherwise there is a wait before the next try.
    std::function<void(unsigned from, unsigned to, Duration wait)> on_done;
  };

  Drain(WorkloadState& workload, Cordons& cordons, WorkWatch& work, const Duration& drain_timeout,
        Callbacks callbacks);
  ~Drain();

  // Does what is due, and tells when to come again.
  Instant reconcile();
  // What the last usage poll found may no longer hold.
  void reconsider() { next_poll_ = {}; }

  void order_sleep(const SleepOrder& order, OnOrderDone on_done);
  void call_off_eviction();
  void call_off_order() { end_order(OrderRefusal{"the order has been called off"}); }
  void end_doze(const std::optional<OrderRefusal>& refusal);
  // It has asked for a doze, and nothing has come up against that since.
  [[nodiscard]] bool holds_for_doze() const;
  [[nodiscard]] bool ordered() const { return order_.has_value(); }
  [[nodiscard]] bool ordered_to_doze() const { return order_ && order_->doze; }
  [[nodiscard]] bool forced() const { return order_ && order_->force; }

  // While replicas are being stopped, that for which they are.
  [[nodiscard]] DrainReason reason() const;
  [[nodiscard]] lifecycle::DrainPhase phase() const;
  [[nodiscard]] bool stopping() const { return std::holds_alternative<Stopping>(phase_); }
  // Why a shrink that is due has not happened. For idleness, a busy replica is not named here.
  [[nodiscard]] const std::string& holdback() const { return holdback_; }
  // A peer has been silent for longer than one takes to start or to leave.
  [[nodiscard]] bool doubt_lasts() const { return doubt_since_ < workload_.now() - 10s; }

  // When the latest poll began that found it ready to sleep with its environment.
  [[nodiscard]] Instant found_idle_at() const { return found_idle_at_; }

  // Tells the workload's scaler of the use that a usage poll shows.
  void absorb(const Usage& usage);
  // The same for any scaler, so that the status can tell what will happen without changing it.
  void note_use(const Usage& usage, Scaler& scaler) const;
  [[nodiscard]] bool serving_replicas_read_idle() const;

 private:
  // Which busy checks can keep a replica.
  enum class Scrutiny : uint8_t { none, readable_checks, full };

  struct Resting {};
  struct Cordoned {
    unsigned goal = 0;
    bool total = false;  // As in ShrinkPlan.
    // When it is lifted again unless it is empty by then.
    Instant trial_ends = end_of_time;
  };
  struct Dozing {};
  struct Stopping {
    Cordoned cordoned;
    DrainReason reason = DrainReason::idle;
    unsigned from = 0;
    Cut cut;
    Instant until;  // For victims that were never seen, and so cannot be seen to go.
  };

  void sync_doze();
  Instant await_stop(Stopping& stopping);
  [[nodiscard]] std::optional<std::string> hindrance() const;
  [[nodiscard]] bool cordon_is_outlived(const Cordoned& cordoned) const;
  [[nodiscard]] Instant poll_due_at() const;
  void poll_usage();
  void decide(const Usage& usage);
  [[nodiscard]] std::optional<OrderRefusal> objection(const Usage& usage) const;
  void read_checks(const Usage& usage);
  [[nodiscard]] bool member_calls_count() const;
  bool awaits_environment(const ShrinkPlan& plan, const Usage& usage);
  void act_on(const ShrinkPlan& plan, const Usage& usage);
  void seek_quiet_moment(const ShrinkPlan& plan, const Usage& usage);
  [[nodiscard]] std::string explain_wait(const ShrinkPlan& plan, bool possible) const;
  void cordon(const ShrinkPlan& plan, Instant trial_ends = end_of_time);
  void conclude(const Cut& cut, const Usage& usage);
  void stop(const Cut& cut, const Usage& usage);
  void finish(Stopping stopping);
  void rest();
  void end_order(const std::optional<OrderRefusal>& refusal);

  [[nodiscard]] std::vector<Candidate> candidates(const Usage& usage) const;
  [[nodiscard]] bool unresponsive(const Replica& replica) const;
  [[nodiscard]] bool wake_has_failed() const;
  [[nodiscard]] bool seems_unused() const;
  [[nodiscard]] Scrutiny scrutiny() const;
  [[nodiscard]] bool cleared(const Replica& replica, Instant last_request, Scrutiny scrutiny) const;
  [[nodiscard]] unsigned goal() const;
  [[nodiscard]] bool dozes() const;
  [[nodiscard]] Instant idle_due_at() const;

  WorkloadState& workload_;
  Cordons& cordons_;
  WorkWatch& work_;
  const Duration& drain_timeout_;
  Callbacks callbacks_;

  std::variant<Resting, Cordoned, Dozing, Stopping> phase_;
  DrainReason last_reason_ = DrainReason::idle;
  Instant reason_since_;  // Or since the last objection. Only a later reading clears a replica.
  std::optional<SleepOrder> order_;
  std::vector<OnOrderDone> callers_;
  std::string holdback_;
  Instant doubt_since_ = end_of_time;
  Instant seems_unused_since_ = end_of_time;
  bool used_after_all_ = false;
  Instant blind_until_ = end_of_time;  // Until when an exit waits for checks that fail.

  bool polling_ = false;
  Instant polled_at_;
  Instant found_idle_at_;
  Instant next_poll_;
  Backoff polls_{20ms, 1s};
  Instant retry_at_;
  Backoff retries_{1s, 30s};
  Instant next_trial_;
  Backoff trials_{250ms, 2s};
  Lifeline lifeline_;
};

}  // namespace rouse::activator
