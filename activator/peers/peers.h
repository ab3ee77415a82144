#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "activator/members/peer_group.h"
#include "activator/peers/link.h"
#include "activator/peers/network.h"
#include "activator/workload/workloads.h"

namespace rouse::activator {

class Viewer;

// The peers behind `cluster.peers`, and the Lease that one of them holds. While everything
// sleeps and nobody looks, they say nothing to each other.
class Peers final : public PeerGroup {
 public:
  Peers(Executor& control, std::unique_ptr<PeerNetwork> network, Workloads& workloads,
        std::function<void()> on_lead_change);

  [[nodiscard]] bool leading() const override { return network_->holds_lease() && !stepping_down_; }
  [[nodiscard]] std::string leader() const override { return network_->lease_holder(); }
  void share(const std::string& workload, const Share& share) override;
  void poll_usage(const std::string& workload, const Cordon& cordon,
                  std::function<void(const Usage&)> callback) override;
  void relay_sleep(const std::string& workload, bool force, OnOrderDone on_done) override;

  // Takes the body of another peer's request. The answer's is unset if that is not acceptable.
  void answer(std::string_view body, const std::function<void(std::optional<std::string>)>& reply);

  // Has the viewer ask the other peers, and answer their looks.
  void connect(Viewer& viewer);

  void set_token(std::string token) { network_->set_token(std::move(token)); }
  // Whether no shrink can still be under way that was confirmed before this peer was there to ask.
  [[nodiscard]] bool settled() const;
  void step_down();
  [[nodiscard]] bool delays_exit() const {
    return (handover_.running() && caller_.loop.now() < handover_deadline_) ||
           network_->releasing_lease();
  }

 private:
  struct Heard {
    unsigned serial = 0;
    Instant time;
  };

  void sync_members();
  void sync_lease();
  void start_afresh();
  [[nodiscard]] Environment* environment_called(std::string_view name) const;
  void hand_over();
  bool comes_in_order(const wire::Question& question);
  void answer_polls(const std::string& peer, const std::vector<wire::UsagePoll>& usage_polls,
                    const std::function<void(const wire::Answer&)>& reply);
  void answer_order(const wire::SleepOrder& order,
                    const std::function<void(const wire::Answer&)>& reply);
  [[nodiscard]] std::string doubt_of_members() const;

  std::unique_ptr<PeerNetwork> network_;
  Workloads& workloads_;
  std::function<void()> on_lead_change_;
  Viewer* viewer_ = nullptr;
  Caller caller_;
  Instant started_;
  Timer members_timer_;
  std::map<SocketAddress, PeerLink> links_;
  std::map<std::string, Heard> heard_;  // By identity.
  bool stepping_down_ = false;
  Instant handover_deadline_;
  Timer handover_;
};

}  // namespace rouse::activator
