#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "activator/gate/ticket.h"
#include "activator/service/gates.h"
#include "activator/simulation/environment_judge.h"
#include "activator/simulation/refusal_judge.h"

namespace rouse::activator::simulation {

// What a client wants.
struct RequestPlan {
  unsigned number = 0;
  std::string service;
  Duration length{};         // Once it has a backend.
  Duration work{};           // That the backend goes on with afterwards.
  Duration timeout = never;  // Until the client leaves.
  bool fickle = false;       // It leaves just as another request makes room for it.
  bool quiet = false;
  std::shared_ptr<Pod> caller{};  // Set for a call from a member of the same environment.
};

// Plays the proxy's part for one request, and judges how its gate treats it. It outlives its end,
// so that a second one would be seen.
class Request final : Ticket::Holder, NonCopyable {
 public:
  // `gates` and `gate` are null if there is no route to it.
  Request(World& world, Thread& worker, std::string peer, Fleet& fleet, RefusalJudge& refusals,
          const EnvironmentJudge* environment, const Gates* gates, Gate* gate, RequestPlan plan);

  [[nodiscard]] bool ended() const { return state_ == State::ended; }
  [[nodiscard]] unsigned number() const { return plan_.number; }
  [[nodiscard]] const std::string& service() const { return plan_.service; }
  // Whether it has a backend, and keeps that awake.
  [[nodiscard]] bool uses_backend() const {
    return state_ != State::waiting && !ended() && !plan_.quiet && !plan_.caller;
  }
  void hear_of_an_answer();
  void die_with_peer();

  std::function<void()> on_answered;

 private:
  enum class State : uint8_t { waiting, misdirected, connecting, in_flight, ended };

  void on_admitted(Backend& backend) override;
  void on_refused(Refusal refusal, Duration retry_after) override;
  void on_dismissed() override;

  void enter();
  void judge_wait();
  void occupy_pod();
  void proceed();
  void end(Event how);

  World& world_;
  std::string peer_;
  Fleet& fleet_;
  RefusalJudge& refusals_;
  const EnvironmentJudge* environment_;  // Null outside one.
  const Gates* gates_;
  Gate* gate_;
  RequestPlan plan_;
  Instant arrival_;
  State state_ = State::waiting;
  Event outcome_ = "request ends: served";
  std::shared_ptr<Pod> pod_;
  std::optional<Ticket> ticket_;
  Timer next_step_;
  Timer departure_;
};

}  // namespace rouse::activator::simulation
