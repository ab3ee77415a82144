#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/descriptor.h"
#include "base/poll.h"
#include "base/throttle.h"
#include "certs/server_tls.h"
#include "config/model.h"
#include "proxy/connection.h"
#include "proxy/stream.h"

namespace rouse::proxy {

// One loop's socket of a listener, and how its connections are to be treated.
struct Entrance {
  std::shared_ptr<const Descriptor> socket;
  config::Listener settings;
  std::shared_ptr<const certs::ServerTls> tls;
};

// Accepts one listener's connections on one loop, and hands their requests to an Acceptor.
class Server : public RosterMember {
 public:
  Server(Loop& loop, std::shared_ptr<const config::Config> config, Entrance entrance, Quota& places,
         Acceptor& acceptor);

  // Null once it has stopped accepting.
  [[nodiscard]] const Descriptor* socket() const { return entrance_.socket.get(); }
  void configure(std::shared_ptr<const config::Config> config);
  // Takes the certificates of `entrance`. False if that differs in more, and needs another Server.
  bool renew(const Entrance& entrance);
  // Calls back, once in a turnover_interval at most, while clients wait for lack of room.
  void when_crowded(std::function<void()> callback) { on_crowded_ = std::move(callback); }
  // For a socket that is about to close: the kernel has already said yes to these clients, and
  // would reset them. So they are let in beyond the limit of connections.
  void accept_backlog();
  // Lets go of the socket, and calls back once the last connection has closed.
  void drain(std::function<void()> on_drained);

  // For the connections.
  [[nodiscard]] Loop& loop() const { return connections_.loop(); }
  [[nodiscard]] const config::Config& config() const { return *config_; }
  [[nodiscard]] const config::Listener& listener() const { return entrance_.settings; }
  [[nodiscard]] const std::shared_ptr<const certs::ServerTls>& tls() const { return entrance_.tls; }
  [[nodiscard]] Acceptor& acceptor() const { return acceptor_; }
  Connections& connections() { return connections_; }
  // At most one in ten seconds is logged, since clients can cause any number.
  void warn(std::string_view message);

 private:
  bool accept_one();
  bool accept_into(Quota::Share place);
  void rest(std::string_view cause);

  std::shared_ptr<const config::Config> config_;
  Entrance entrance_;
  Quota& places_;
  Acceptor& acceptor_;
  std::optional<Poll> poll_;
  Connections connections_;
  Timer rest_timer_;
  Throttle warnings_{10s};
  Throttle alarms_{turnover_interval};
  std::function<void()> on_crowded_;
};

}  // namespace rouse::proxy
