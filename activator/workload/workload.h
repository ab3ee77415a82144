#pragma once

#include <functional>
#include <memory>
#include <string>

#include "activator/workload/dozer.h"
#include "activator/workload/handed_workload.h"
#include "activator/workload/reporter.h"
#include "activator/workload/workloads.h"
#include "config/model/fwd.h"

namespace rouse::activator {

// Whatever one or more services send their requests to. It owns the ScaleTarget, gathers what its
// parts decide, and is the only caller of resize(). It lives on the control loop.
//
// Whatever happens only schedules reconcile(), which compares what is with what should be.
class Workload : NonCopyable {
 public:
  Workload(Workloads& all, std::string name, std::shared_ptr<ScaleTarget> target);
  ~Workload();

  [[nodiscard]] const WorkloadState& state() const { return state_; }
  [[nodiscard]] const Cordon& cordon() const { return cordons_.in_force(); }
  [[nodiscard]] const Demand& demand() const { return demand_; }
  [[nodiscard]] const Waker& waker() const { return waker_; }
  [[nodiscard]] const Dozer& dozer() const { return dozer_; }
  [[nodiscard]] unsigned wake_size() const { return sizer_.wake_size(); }
  [[nodiscard]] bool releasing() const { return demand_.releasing(); }
  [[nodiscard]] bool delays_exit() const {
    return target_ && (target_->delays_exit() || dozer_.delays_exit());
  }

  // For its services.
  void add(Member& member);
  void remove(Member& member);
  // For a new one whose service has seen it at a size of 0, so that a start since then is news.
  void begin_asleep();
  void add_leaver(std::weak_ptr<const PollUsage> poll);  // As in Members.
  void schedule() { reconcile_timer_.start_soon(); }
  // A service's settings or tenure have changed.
  void sync_policy();
  // For one without a name, whose service has a new driver.
  void replace_target(std::shared_ptr<ScaleTarget> target);
  void anticipate(const config::Service& next);  // As in ScaleTarget.
  // Takes over what people have asked of a service before its workload was known.
  void inherit_orders(const Workload& from);
  // Ends a back-off, since what made the wake fail may have been mended.
  void forgive();
  void note_untraced_end(Instant time);
  void record(const Event& event);

  // Counts as a request would, and with `pin` keeps it up for so long.
  std::optional<OrderRefusal> wake(const WakeCause& cause, std::optional<Duration> pin);
  // Calls back, perhaps at once, when its replicas have been told to stop.
  void sleep(bool force, OnOrderDone on_done);
  // The same, and it then wakes with its pin. One that is asleep just wakes.
  void restart(bool force, OnOrderDone on_done);
  // Calls back once the status has the workload's part.
  void complete(Status status, Audience audience, std::function<void(Status)> callback);

  // For an upgrade. take_over() follows that of the driver.
  [[nodiscard]] HandedWorkload hand_over() const;
  void take_over(const HandedWorkload& handed);

  // For its environment.
  [[nodiscard]] const std::string& title() const;
  void follow(EnvironmentTerms terms);
  // Whether its owner has it at a size of 0, which is then the size that it wakes to.
  [[nodiscard]] bool parked() const;
  void park();
  // Calls off a wake that only its environment has asked for.
  void end_retries();
  void sleep_with_environment(const SleepOrder& order, OnOrderDone on_done);
  void call_off_sleep();
  [[nodiscard]] bool ordered_to_sleep() const { return drain_.ordered(); }
  [[nodiscard]] Instant found_idle_at() const { return drain_.found_idle_at(); }
  [[nodiscard]] const std::string& holdback() const { return drain_.holdback(); }
  // Calls back even if this is gone by then.
  void look_ahead(Audience audience, std::function<void(const Usage&, const Outlook&)> callback);

  // For peers.
  void take_share(const std::string& peer, const Share& share);
  void answer_poll(const std::string& peer, const Cordon& cordon,
                   std::function<void(const Usage&)> callback);
  // What a peer knew has been lost, so the present size counts as wanted now.
  void start_afresh();

 private:
  void reconcile();
  void sync_environment();
  std::function<void(Status)> with_environment(Audience audience,
                                               std::function<void(Status)> callback);
  void sync_size();
  Instant sync_keep_awake();
  void sync_ending();
  void resize(unsigned to, const std::vector<std::string>& victims);
  void shrink(const Cut& cut);
  [[nodiscard]] std::string sleep_cause() const;
  void on_shrunk(unsigned from, unsigned to, Duration wait);
  void note_awake();
  void note_failed_wake();
  void forget_use();
  void drop_pin();
  void store(std::optional<WallTime> pinned_until);

  Workloads& all_;
  std::shared_ptr<ScaleTarget> target_;
  Environment* environment_ = nullptr;
  WorkloadState state_;
  Timer reconcile_timer_;
  Timer deadline_timer_;
  Cordons cordons_;
  WorkWatch work_;
  Drain drain_;
  PoolMember pool_;
  Sizer sizer_;
  Demand demand_;
  Waker waker_;
  Dozer dozer_;
  Reporter reporter_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
