#pragma once

#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "activator/drain/cordons.h"
#include "activator/drain/motive.h"
#include "activator/drain/scrutiny.h"
#include "activator/drain/shrink_plan.h"
#include "activator/drain/work_watch.h"
#include "base/time/backoff.h"

namespace rouse::activator {

// Takes replicas away without touching one that works: it cordons them, has every gate confirm that
// they are empty, has them read as idle, and only then stops them. It follows from its Motive, and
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

  // Does what is due, and tells when to come again.
  Instant reconcile();
  // What the last usage poll found may no longer hold.
  void reconsider() { next_poll_ = {}; }

  void order_sleep(const SleepOrder& order, OnOrderDone on_done);
  void call_off_eviction();
  void call_off_order() { motive_.end_order(OrderRefusal{"the order has been called off"}); }
  void end_doze(const std::optional<OrderRefusal>& refusal);
  // It has asked for a doze, and nothing has come up against that since.
  [[nodiscard]] bool holds_for_doze() const;
  [[nodiscard]] bool cordons_for_doze() const;
  [[nodiscard]] bool ordered() const { return motive_.order().has_value(); }
  [[nodiscard]] bool ordered_to_doze() const { return motive_.ordered_to_doze(); }
  [[nodiscard]] bool forced() const { return motive_.forced(); }

  // While replicas are being stopped, that for which they are.
  [[nodiscard]] DrainReason reason() const { return motive_.reason(); }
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
  [[nodiscard]] bool serving_replicas_read_idle() const {
    return scrutiny_.serving_replicas_read_idle();
  }

 private:
  struct Resting {};
  struct Cordoned {
    unsigned goal = 0;
    bool total = false;  // As in ShrinkPlan.
    bool for_doze = false;
    // When it is lifted again unless it is empty by then.
    Instant trial_ends = end_of_time;
  };
  struct Dozing {};
  struct Stopping {
    Cordoned cordoned;
    unsigned from = 0;
    Cut cut;
    Instant until;  // For victims that were never seen, and so cannot be seen to go.
  };

  void sync_doze();
  Instant await_stop(Stopping& stopping);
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
  [[nodiscard]] std::vector<Candidate> candidates(const Usage& usage) const;

  WorkloadState& workload_;
  Cordons& cordons_;
  WorkWatch& work_;
  const Duration& drain_timeout_;
  Callbacks callbacks_;

  std::variant<Resting, Cordoned, Dozing, Stopping> phase_;
  DrainReason last_reason_ = DrainReason::idle;
  Instant reason_since_;  // Or since the last objection. Only a later reading clears a replica.
  std::string holdback_;
  Instant doubt_since_ = end_of_time;

  bool polling_ = false;
  Instant polled_at_;
  Instant found_idle_at_;
  Instant next_poll_;
  Backoff polls_{20ms, 1s};
  Instant retry_at_;
  Backoff retries_{1s, 30s};
  Instant next_trial_;
  Backoff trials_{250ms, 2s};
  Motive motive_{workload_};
  Scrutiny scrutiny_{workload_, motive_, work_};
  Lifeline lifeline_;
};

}  // namespace rouse::activator
