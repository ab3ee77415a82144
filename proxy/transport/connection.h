#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/event/deferred_delete.h"
#include "base/event/loop.h"
#include "base/net/channel.h"
#include "base/quota.h"
#include "proxy/transport/buffer_limit.h"

namespace rouse::proxy {

// Why a connection is to close, which decides what a client that has no request gets.
enum class Drain : uint8_t {
  reload,  // A new one keeps timeouts.request_head for its first, and an idle one has drain_grace.
  crowding,  // The same, since others wait for a connection.
  urgent,    // Both have drain_grace.
};

// Whatever speaks a protocol over a channel, to a client or to a backend.
class Connection : public DeferredDeletable {
 public:
  virtual ~Connection() = default;

  // Finishes what has begun, and then closes.
  virtual void drain(Drain /*cause*/) {}

  // For a client's: what it holds in memory, and the order to free that by ending at once.
  [[nodiscard]] virtual Holding holding() const { return {}; }
  virtual void shed() {}
};

// A channel, and its place under the limit on connections from clients, or to backends.
struct Link {
  std::unique_ptr<Channel> channel;
  std::shared_ptr<Quota::Party> party;  // Whose place it is.
  std::optional<Quota::Share> place;
  Ip client;                // If it is a client's.
  Duration send_timeout{};  // As in Stream::set_send_timeout().
};

// A request may already be on its way over an idle connection.
inline constexpr Duration drain_grace = 500ms;
// For how long input that nobody wants is read at most, so that the peer can read its answer.
inline constexpr Duration longest_linger = 30s;

enum class Linger : bool { no, yes };

// Owns connections on one loop.
class Connections : NonCopyable {
 public:
  explicit Connections(Loop& loop) : loop_(loop), open_(loop) {}

  [[nodiscard]] Loop& loop() const { return loop_; }

  template <typename Kind, typename... Args>
  Kind& add(Args&&... args) {
    return open_.add<Kind>(std::forward<Args>(args)...);
  }
  void retire(Connection& connection);

  // Takes over a link, and closes it once its output has left or has not moved for `timeout`.
  // Closing with input unread sends a reset, which can destroy what the peer has not read yet; to
  // linger is to drop input until the peer stops sending.
  void close_lingering(Link link, Duration timeout, Linger linger);

  // Each that is open now closes once it has finished what it has begun.
  void turn_over(Drain cause);
  // The same, and calls back once the last connection has closed.
  void drain(Drain cause, std::function<void()> on_drained);
  [[nodiscard]] bool draining() const { return static_cast<bool>(on_drained_); }

  template <typename Visit>
  void for_each(Visit visit) {
    open_.for_each(visit);
  }

 private:
  void tell_if_drained();

  Loop& loop_;
  DeferredDeleteSet<Connection> open_;
  std::function<void()> on_drained_;
};

}  // namespace rouse::proxy
