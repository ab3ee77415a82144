#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "activator/drivers/endpoint_source.h"
#include "activator/gate/endpoint_snapshot.h"
#include "activator/probe/prober.h"

namespace rouse::activator {

// Probes a service's endpoints, and knows which may be given requests.
class Readiness : NonCopyable {
 public:
  // It probes for as long as it is kept.
  using StartProber = std::function<std::unique_ptr<Prober>(
      const std::vector<SocketAddress>& addresses, Probe probe,
      std::function<void(SocketAddress)> on_pass)>;

  // `start_prober` must outlive this. `on_change` must only schedule work.
  Readiness(Clock& clock, const StartProber& start_prober, std::function<void()> on_change)
      : clock_(clock),
        start_prober_(start_prober),
        on_change_(std::move(on_change)),
        timer_(clock, [this] { give_up_on_the_silent(); }) {}

  // With `early`, endpoints that their platform does not yet route to are probed too.
  void update(const std::vector<Endpoint>& endpoints, bool early);
  // While its backends may be paused, no probe runs. Those that have passed stay ready.
  void suspend(bool suspended);
  // Those of them that have passed stand by, until requests would wait without them.
  [[nodiscard]] size_t standing_by() const;
  void call_up_standby();
  // Probes a ready endpoint again. After `timeout` without a pass it is unresponsive, until it
  // passes. One that refuses connections gets only a few seconds.
  void recheck(const std::string& id, Duration timeout);

  // Where the probes have passed, by id. Another process's word for that takes the probes' place.
  [[nodiscard]] std::map<std::string, SocketAddress> passed() const;
  void vouch_for(const std::map<std::string, SocketAddress>& endpoints);

  [[nodiscard]] std::vector<ReadyBackend> ready() const;
  [[nodiscard]] bool unresponsive(const std::string& id) const;
  // What a probe that has not passed last saw, if there is one.
  [[nodiscard]] std::string obstacle() const;

 private:
  enum class Standing : uint8_t { probing, standby, serving, unresponsive };

  struct Recheck {
    std::unique_ptr<Prober> prober;
    Instant deadline = end_of_time;
  };
  struct Candidate {
    Endpoint endpoint;
    Standing standing = Standing::probing;
    SocketAddress address;  // Where its probe has passed.
    std::unique_ptr<Prober> prober;
    Recheck accepts;
    Recheck answers;
  };

  void examine(Candidate& candidate);
  void start(Candidate& candidate, Recheck& recheck, Probe probe, Duration timeout);
  void give_up_on_the_silent();

  Clock& clock_;
  const StartProber& start_prober_;
  std::function<void()> on_change_;
  std::map<std::string, Candidate> candidates_;
  bool suspended_ = false;
  Timer timer_;
};

}  // namespace rouse::activator
