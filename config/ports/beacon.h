#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "base/descriptor.h"
#include "base/event/poll.h"
#include "base/net/address.h"
#include "base/time/backoff.h"

namespace rouse::config::ports {

// A socket that listens and never accepts. The kernel resets the connections in its backlog when
// the process ends, however it ends, and so other replicas learn of a crash at once without
// polling.
class Beacon {
 public:
  // Throws std::system_error.
  explicit Beacon(const Ip& ip);

  [[nodiscard]] const SocketAddress& address() const { return address_; }

 private:
  SocketAddress address_;
  Descriptor socket_;
};

// An idle connection to another replica's Beacon.
class BeaconWatch : NonCopyable {
 public:
  enum class State : uint8_t {
    silent,   // Nothing has answered, or not yet.
    lit,      // It is connected.
    refused,  // From the start, which a firewall might do too.
    out,      // It was connected, and is refused now.
  };

  // `on_change` must only schedule work.
  BeaconWatch(Loop& loop, const SocketAddress& beacon, std::function<void()> on_change);

  [[nodiscard]] State state() const { return state_; }

 private:
  void dial();
  void on_events();
  void on_dialled(int error);

  Loop& loop_;
  SocketAddress beacon_;
  std::function<void()> on_change_;
  State state_ = State::silent;
  bool was_lit_ = false;
  Descriptor socket_;
  std::optional<Poll> poll_;
  Backoff waits_{1ms, 1min};
  Timer next_dial_{loop_, [this] { dial(); }};
};

}  // namespace rouse::config::ports
