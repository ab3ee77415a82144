#pragma once

#include <functional>
#include <list>

#include "base/descriptor.h"
#include "base/poll.h"
#include "base/quota.h"
#include "base/roster.h"
#include "config/model.h"
#include "proxy/stream.h"

namespace rouse::proxy {

// A connection from a client, in any protocol.
class ClientConnection : public RosterMember {
 public:
  virtual ~ClientConnection() = default;

  // Finishes what has begun, and then closes.
  virtual void drain() = 0;
};

// Accepts connections on one loop, and hands their requests to an Acceptor.
class Server : Pinned {
 public:
  Server(Loop& loop, const config::Config& config, Quota& connections, Acceptor& acceptor);

  void listen(Descriptor socket);
  // Closes the listeners, and calls back once the last connection has closed.
  void drain(std::function<void()> on_drained);

  // For the connections.
  [[nodiscard]] Loop& loop() const { return loop_; }
  [[nodiscard]] const config::Config& config() const { return config_; }
  [[nodiscard]] Acceptor& acceptor() const { return acceptor_; }
  void retire(ClientConnection& connection);

 private:
  struct Listener {
    Listener(Server& server, Descriptor listening);
    Descriptor socket;
    Poll poll;
  };

  bool accept_one(const Listener& listener);
  void rest(std::string_view cause);
  void watch_listeners(int events);
  void tell_if_drained();

  Loop& loop_;
  const config::Config& config_;
  Quota& connection_quota_;
  Acceptor& acceptor_;
  std::list<Listener> listeners_;
  Roster<ClientConnection> connections_;
  Timer rest_timer_;
  Instant next_warning_;
  std::function<void()> on_drained_;
};

}  // namespace rouse::proxy
