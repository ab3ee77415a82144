#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "activator/peers/heard_failures.h"
#include "activator/peers/network.h"
#include "activator/service/registry.h"
#include "activator/status/sight.h"
#include "base/event/lifeline.h"

namespace rouse::activator {

// Shows people the services as all peers together see them. It asks the others only for a look,
// apart from the exchanges that decide anything, and changes nothing on any of them.
class Viewer : NonCopyable {
 public:
  using OnSight = std::function<void(Sight)>;

  // A look at more takes a control loop too long, here and on each peer.
  static constexpr size_t most_names = 128;
  static constexpr Duration timeout = 1s;

  Viewer(Executor& control, const Registry& registry, const Workloads& workloads);

  // Without this there are no other peers.
  void join(PeerNetwork& network) { network_ = &network; }
  void show_refused_reload(std::function<std::optional<RefusedReload>()> source) {
    refused_reload_ = std::move(source);
  }

  // Calls back once, within about `timeout`, and never from inside this call.
  void look(const Look& look, OnSight on_sight);
  // As Peers::answer(), for another peer's look.
  void answer(std::string_view body, const std::function<void(std::optional<std::string>)>& reply);

 private:
  struct Round {
    OnSight on_sight;
    std::string history_of;
    size_t awaited = 1;
    Sight own{};
    std::map<std::string, Sight> others{};  // By identity, since one may have several addresses.
    std::map<SocketAddress, std::string> errors{};
    std::list<PeerNetwork::Call> calls{};
  };
  using RoundPlace = std::list<Round>::iterator;

  struct Silence {
    Instant until;
    std::string error;
  };

  void look_here(const Look& look, OnSight on_sight);
  void ask_others(const Look& look, RoundPlace round);
  void take_reply(Round& round, const SocketAddress& member, const PeerNetwork::Reply& reply);
  void count_down(RoundPlace round);
  [[nodiscard]] PeerStatus own_status() const;

  Executor& control_;
  const Registry& registry_;
  const Workloads& workloads_;
  PeerNetwork* network_ = nullptr;
  std::string started_;
  std::function<std::optional<RefusedReload>()> refused_reload_ = [] { return std::nullopt; };
  std::list<Round> rounds_;
  std::set<SocketAddress> own_addresses_;
  // A long list takes many looks, which must not each wait for the same peer.
  std::map<SocketAddress, Silence> silences_;
  HeardFailures failures_;
  Lifeline lifeline_;
};

}  // namespace rouse::activator
