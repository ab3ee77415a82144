#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "activator/state/dozing.h"
#include "activator/status/doze_recorder.h"
#include "activator/workload/doze_peers.h"
#include "activator/workload/doze_run.h"
#include "activator/workload/waker.h"
#include "activator/workload/workloads.h"
#include "base/time/backoff.h"

namespace rouse::activator {

// Runs the stages of a workload's Dozing, as the Waker runs its other states. The Drain brings it
// there, and stops it from there.
//
// Only the leader pauses and resumes. Its peers follow the record that it stores, and stand in for
// it only when it leaves the workload of a removed service paused.
class Dozer : NonCopyable {
 public:
  struct Parts {
    WorkloadState& workload;
    const std::shared_ptr<ScaleTarget>& target;
    Cordons& cordons;
    Drain& drain;
    PoolMember& pool;
    Demand& demand;
    Waker& waker;
  };
  struct Callbacks {
    std::function<void()> on_change;  // Must only schedule work.
    std::function<bool()> reading;    // Whether a busy check is under way.
    std::function<bool()> busy;       // Whether one has found work.
  };

  Dozer(const Parts& parts, const Workloads& all, Callbacks callbacks);

  // Takes up a doze that another rouse has stored, and finds out whether one may begin.
  void sync();
  // For the drain, which has found every replica idle and keeps them cordoned.
  void begin();
  // Takes every step that is due, and tells when to come again.
  Instant reconcile();
  // Its replicas are no longer rouse's, and are left as they are.
  void let_go();
  // Goes on with a doze that began elsewhere.
  void take_over(const DozeRecord& record);

  // Adds which doze it keeps all traffic out for, and whether steps of its own are still running.
  [[nodiscard]] Usage told_to_peers(Usage usage) const;
  // Whether its replicas are out of the snapshot only to be frozen, and are meant to come back.
  [[nodiscard]] bool freezes() const;
  [[nodiscard]] bool running() const;  // A pause or a resume.
  // That, or its replicas would be left paused with nobody to resume them.
  [[nodiscard]] bool delays_exit() const;
  [[nodiscard]] bool wanted() const { return !cause().empty(); }
  [[nodiscard]] bool waits_for_room() const;
  // What a resume waits for, as a clause.
  [[nodiscard]] std::string obstacle() const;
  void add_to(DozeStatus& status) const;

 private:
  void sync_settings();
  [[nodiscard]] bool stands_in() const { return workload_.now() >= stands_in_from_; }
  [[nodiscard]] bool leads() const { return workload_.leading() || stands_in(); }
  [[nodiscard]] bool able() const;
  [[nodiscard]] lifecycle::DozeObserved observe(const lifecycle::Dozing& dozing);
  [[nodiscard]] lifecycle::DozeObserved::Record stored() const;
  [[nodiscard]] bool cleared();
  [[nodiscard]] bool being_stopped() const;
  [[nodiscard]] bool resumes_for_stop() const;
  [[nodiscard]] bool needs_room() const;
  [[nodiscard]] bool resumes_at_exit() const;
  [[nodiscard]] std::string own_cause() const;
  [[nodiscard]] std::string cause() const;
  [[nodiscard]] bool resumes_regardless() const;
  bool claim_resume();
  [[nodiscard]] std::optional<WakeEvent::Failed> futility(Instant since) const;
  Instant keep_waiting();

  void take(const lifecycle::DozeStep& step, Instant since);
  void start(DozeRun::Kind kind);
  void store(bool complete);
  void note_not_paused(const std::string& fault);
  void note_refusal(Instant since);
  void note_resumed();
  void end();
  void record(const Event& event) const { parts_.target->record(event); }

  Parts parts_;
  WorkloadState& workload_;
  const Workloads& all_;
  Callbacks callbacks_;
  DozePeers peers_;
  DozeRecorder recorder_;
  DozeRun::Addresses addresses_;  // A resume may be due when no service lists them any more.
  std::unique_ptr<DozeRun> run_;
  std::string why_;  // Of the doze, as a clause, while no other rouse can have had a hand in it.
  bool leading_ = true;
  Instant role_since_;
  Instant stands_in_from_ = end_of_time;  // For a leader that may not know the workload.
  uint64_t begun_ = 0;

  WorkloadPolicy::Settings tried_;  // What the back-off is for.
  Instant retry_at_;
  Backoff retries_{10s, 10min};
};

}  // namespace rouse::activator
