#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "activator/service/gates.h"
#include "app/upgrade/handover.h"
#include "app/upgrade/link.h"

namespace rouse::app {

// The processes from before an upgrade, as the one in charge sees them. It gives their gates its
// snapshots, and counts their requests as its own.
class Predecessors final : activator::RemoteGates, NonCopyable {
 public:
  static constexpr Duration answer_timeout = 2s;

  // `on_signal` has what was sent to the process that stands in for this one.
  Predecessors(Loop& loop, std::function<void(int)> on_signal,
               std::function<void()> on_stand_in_lost)
      : loop_(loop),
        on_signal_(std::move(on_signal)),
        on_stand_in_lost_(std::move(on_stand_in_lost)) {}
  ~Predecessors();

  // It takes their links. `gates` are those of every service, by name.
  void take_over(const std::vector<HandedPredecessor>& handed,
                 std::map<std::string, activator::Gates*> gates);
  [[nodiscard]] std::vector<HandedPredecessor> hand_over() const;
  void let_go();

  // For a stop, each as in Shutdown::Target.
  void drain(std::function<void()> on_drained);
  void stop_serving();
  void announce_exit();

 private:
  struct Question {
    uint64_t id = 0;
    std::string service;
    Instant deadline;
    std::function<void(const activator::Usage&)> callback;
  };

  struct Process {
    Process(Predecessors& all, const HandedPredecessor& handed);

    pid_t pid;
    bool stands_in;
    bool done;
    bool silent = false;
    std::deque<Question> questions;
    // Of the services with a `scale.limit` that it may still have requests for. Unset until it
    // has said.
    std::map<std::string, std::optional<activator::Usage>> limited;
    GenerationLink link;
  };

  void publish(const activator::EndpointSnapshot& snapshot) override;
  void poll_usage(const std::string& service,
                  std::function<void(const activator::Usage&)> callback) override;
  [[nodiscard]] std::vector<size_t> slots_taken(
      const activator::EndpointSnapshot& snapshot) const override;
  void forget(const std::string& service) override;

  [[nodiscard]] activator::Gates* gates_of(const std::string& service) const;
  void ask(Process& process, const std::string& service,
           std::function<void(const activator::Usage&)> callback);
  void take(Process& process, const message::Any& news);
  void take_report(Process& process, const message::UsageReport& report);
  void on_done(Process& process);
  void on_closed(Process& process);
  void watch();
  void detach_gates();

  Loop& loop_;
  std::function<void(int)> on_signal_;
  std::function<void()> on_stand_in_lost_;
  std::function<void()> on_drained_;
  std::map<std::string, activator::Gates*> gates_;
  std::list<Process> processes_;
  // An answer may come after the next upgrade, and must not pass for one to a question of that
  // process.
  uint64_t last_question_ = static_cast<uint64_t>(loop_.now().time_since_epoch().count());
  Timer watch_timer_{loop_, [this] { watch(); }};
};

}  // namespace rouse::app
