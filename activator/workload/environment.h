#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "activator/drain/reason.h"
#include "activator/drivers/job_control.h"
#include "activator/workload/attendance.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

class Workload;
class Workloads;

// The workloads and CronJobs of a namespace, which wake and sleep together. It sets no size itself,
// but gives each workload its EnvironmentTerms. It lives on the control loop.
//
// It stores nothing: if one member is up, the leader wants all up. So a wake or a sleep that is cut
// short, by a request or by the end of a peer, ends with the whole awake.
class Environment : NonCopyable {
 public:
  // `jobs` may be null.
  Environment(Workloads& all, std::string name, std::unique_ptr<JobControl> jobs);

  // What peers call it. No workload has such a name.
  static constexpr std::string_view peer_prefix = "environment:";

  // For its workloads.
  void add(Workload& workload);
  void remove(const Workload& workload);
  void schedule() { reconcile_timer_.start_soon(); }

  // Calls back with the status of the whole. All who ask in one turn of the loop share one poll.
  void inspect(Audience audience, std::function<void(Status)> callback);

  // Each as in Service.
  std::optional<OrderRefusal> wake(const Visit& visit, std::optional<Duration> pin);
  void sleep(bool force, OnOrderDone on_done);

  // For peers. After one that `closes`, no request from outside gets a backend here.
  void answer_poll(const std::string& peer, bool closes,
                   std::function<void(const Usage&)> callback);

  [[nodiscard]] bool empty() const { return seats_.empty(); }
  // Whether it has no member left, no CronJob to resume and nobody to answer.
  [[nodiscard]] bool finished() const;

 private:
  struct Seat {
    Workload* workload = nullptr;
    Attendance attendance{};
    bool called = false;  // It is woken although it is parked, since all are.
    bool open = false;    // Its requests from outside wait for no other member.

    [[nodiscard]] bool holds_up_others() const;
    [[nodiscard]] bool in_view() const;  // What is known of it is complete and up to date.
  };

  // The leader's way from awake to asleep.
  struct Descent {
    enum class Stage : uint8_t {
      closing,   // Every peer holds new requests, and the CronJobs are suspended.
      checking,  // Each member is found idle once more, now that nothing new can reach it.
      callers,   // Those without a Service stop, while what they may call still answers.
      rest,      // The others stop, dependants first.
    };

    Stage stage = Stage::closing;
    Instant stage_began;
    std::optional<SleepOrder> order;  // Of a person.
    std::vector<OnOrderDone> callers{};
    std::optional<OrderRefusal> refusal{};  // Why it must be given up.
    bool confirmed = false;                 // Every peer has closed.
    Instant next_poll{};
    Lifeline lifeline{};
  };

  void reconcile();
  Instant take_attendance();
  void sync_parking();
  void sync_openings(bool may_open);
  void give_terms();
  [[nodiscard]] EnvironmentTerms terms_for(const Seat& seat) const;
  [[nodiscard]] JobControl::Wish wish() const;

  // In environment_sleep.cpp.
  Instant sync_sleep();
  void begin_descent(std::optional<SleepOrder> order);
  Instant advance(Descent& descent);
  [[nodiscard]] std::optional<OrderRefusal> setback(const Descent& descent);
  void poll_closure(Descent& descent);
  void end_descent(const std::optional<OrderRefusal>& refusal);
  void reopen_peers();
  void poll_usage(std::function<void(const Usage&)> callback) const;
  [[nodiscard]] std::optional<OrderRefusal> objection() const;
  [[nodiscard]] Instant idle_at() const;
  [[nodiscard]] bool all_found_idle(Instant since) const;
  [[nodiscard]] bool may_stop(const Seat& seat) const;

  // In environment_status.cpp.
  void survey();
  [[nodiscard]] Status outline() const;
  void add_state(Status& whole) const;

  [[nodiscard]] Instant now() const;
  [[nodiscard]] bool leading() const;
  [[nodiscard]] bool closed() const { return descent_ || !closed_by_.empty(); }
  [[nodiscard]] bool any_up() const;
  [[nodiscard]] bool has_cause_to_wake() const;
  [[nodiscard]] bool wanted_up() const;
  [[nodiscard]] bool settled() const;
  [[nodiscard]] static bool parked(const Seat& seat);
  [[nodiscard]] const ObservedJobs& jobs() const;
  [[nodiscard]] const std::string* running_job() const;

  Workloads& all_;
  std::string name_;
  std::unique_ptr<JobControl> jobs_;
  std::list<Seat> seats_;
  Timer reconcile_timer_;
  Timer deadline_timer_;
  bool terminating_ = false;

  bool open_ = false;
  bool ever_open_ = false;
  std::optional<Instant> waking_since_;
  Instant changed_at_;  // When it last opened or closed.

  Duration retention_{};  // The longest of any member.
  Instant idle_at_ = end_of_time;
  Instant due_since_ = end_of_time;
  Instant kept_until_;  // After a descent that was given up.
  std::unique_ptr<Descent> descent_;
  std::vector<std::string> jobs_passed_over_;  // By `rouse sleep --force`.
  std::map<std::string, Instant> closed_by_;   // Peers, and when their word lapses.
  Instant reopen_by_;
  Timer reopen_timer_;

  Audience audience_ = Audience::machine;
  std::vector<std::function<void(Status)>> inspectors_;
  Timer survey_timer_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
