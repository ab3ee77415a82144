#pragma once

#include <map>
#include <optional>
#include <string>

#include "activator/gate/ticket.h"
#include "activator/simulation/mesh.h"
#include "activator/simulation/watch.h"
#include "base/time/backoff.h"
#include "config/model/fwd.h"

namespace rouse::activator::simulation {

// Judges one peer's refusals. Each must fall inside a back-off or at a limit whose cause is known
// from the model alone: this never asks rouse what it is doing.
class RefusalJudge : NonCopyable {
 public:
  RefusalJudge(World& world, const Plan& plan, Fleets& fleets, const Watches& watches,
               const Mesh& mesh);

  void observe();  // Before every step of the world.

  // Each takes the name of a workload.
  void note_cause_to_fail(const std::string& workload);
  void note_order_to_wake(const std::string& workload) { records_.at(workload).next_wake = {}; }
  void note_first_service(const std::string& workload) { records_.at(workload).cold = true; }
  void note_new_settings(const std::string& workload);

  // The request must still be in `waiting`.
  void judge(unsigned request, const config::Service& settings, Refusal refusal, Duration waited);
  void judge_quiet(unsigned request, const config::Service& settings, Refusal refusal);

  std::map<unsigned, std::string> waiting;  // The service of each request without a backend.

 private:
  struct Record {
    Fleet* fleet = nullptr;
    const Watch* watch = nullptr;  // Null for processes.
    const Record* need = nullptr;
    Duration ready_timeout = never;

    std::optional<Instant> ready_since;  // In this peer's view.
    Instant unready_at;
    bool cold = true;  // It has not been ready since it slept, dozed as pods, or was added.

    // When something last stood in the way of a wake, and since when it had.
    Instant wake_blocked_at;
    std::optional<Instant> wake_blocked_since;
    Instant request_blocked_at;

    // As if a wake had failed whenever one had cause to. So rouse's own back-off is no longer.
    std::optional<Instant> cause_at;
    Backoff back_offs{1s, 1min};
    Duration back_off{};
    Instant next_wake;
    Instant refuses_until;
  };

  void observe_readiness(Record& record) const;
  void observe_obstacles(Record& record) const;
  void observe_causes(Record& record) const;
  void note_cause(Record& record) const;
  void begin_back_off(Record& record) const;
  [[nodiscard]] bool blocks_wake(const Record& record) const;
  [[nodiscard]] bool blocks_requests(const Record& record) const;
  [[nodiscard]] bool room_is_full(const config::Service& settings) const;
  [[nodiscard]] bool lately(Instant time) const;

  World& world_;
  const Plan& plan_;
  const Mesh& mesh_;
  // Without them no limit can rightly be reached, so obstacles excuse nothing.
  bool tight_limits_;
  // What is observed before a step has held since the last one, which this is at or before.
  Instant last_step_;
  std::map<std::string, Record, std::greater<>> records_;  // A need comes before its dependant.
};

}  // namespace rouse::activator::simulation
