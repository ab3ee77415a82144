#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "activator/peers/network.h"
#include "activator/simulation/world.h"

namespace rouse::activator::simulation {

// What lies between the peers: the Service that lists them, their connections, and the Lease,
// which keeps the times of kube/lease.
class Mesh : NonCopyable {
 public:
  // As Peers::answer().
  using Answer =
      std::function<void(std::string_view, const std::function<void(std::optional<std::string>)>&)>;

  Mesh(World& world, Duration watch_lag) : world_(world), watch_lag_(watch_lag) {}

  // The peer is there until the result is destroyed, but stays listed until unlist().
  std::unique_ptr<PeerNetwork> join(Thread& control, uint16_t port, Answer answer);
  void unlist(uint16_t port);

  // What `sender` sends is carried there and back in no time and without dice, as in an aside.
  void carry_at_once(const std::function<void()>& sender);

  // For a while, nothing reaches it or comes from it. It serves its clients as ever.
  void silence(uint16_t port);
  // The holder fails to renew it.
  void take_lease_away();

  [[nodiscard]] bool leaderless() const { return !members_.empty() && holder_ == nullptr; }
  // Whether a peer may be out of touch, or still keep to the cordon of one that has fallen away.
  [[nodiscard]] bool troubled() const { return world_.now() < troubled_until_; }

 private:
  class Member;
  struct Exchange;
  struct Way {
    uint16_t from = 0;
    uint16_t to = 0;
    bool at_once = false;
  };

  void note_trouble(Duration length);
  void publish_list();
  void carry(Way way, std::function<void()> arrival);
  void offer_lease(Duration wait);

  World& world_;
  Duration watch_lag_;
  std::map<uint16_t, Member*> members_;  // By port.
  std::set<SocketAddress> listed_;
  std::map<uint16_t, Instant> silent_until_;
  Instant troubled_until_;
  Member* holder_ = nullptr;
  bool lease_on_offer_ = false;
  bool at_once_ = false;
};

}  // namespace rouse::activator::simulation
