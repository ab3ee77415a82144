#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/descriptor.h"
#include "base/event/poll.h"
#include "base/time/throttle.h"
#include "certs/server_tls.h"
#include "config/model/fwd.h"
#include "config/model/listener.h"
#include "proxy/http/stream.h"
#include "proxy/transport/cut_log.h"
#include "proxy/transport/listener_context.h"

namespace rouse::proxy {

// One loop's socket of a listener, and how its connections are to be treated.
struct ListenSocket {
  std::shared_ptr<const Descriptor> socket;
  config::Listener settings;
  std::shared_ptr<const certs::ServerTls> tls;
};

// Accepts one listener's connections on one loop, and hands their requests to an Acceptor.
class Server final : public DeferredDeletable, public ListenerContext {
 public:
  Server(Loop& loop, std::shared_ptr<const config::Config> config, ListenSocket listen_socket,
         Quota& quota, Acceptor& acceptor, CutLog& cuts);

  // Null once it has stopped accepting.
  [[nodiscard]] const Descriptor* socket() const { return listen_socket_.socket.get(); }
  void configure(std::shared_ptr<const config::Config> config);
  // Takes its certificates. False if it differs in more than those, and needs another Server.
  bool renew(const ListenSocket& listen_socket);
  // Calls back again and again while clients wait for lack of room.
  void when_crowded(std::function<void()> callback) { on_crowded_ = std::move(callback); }
  // For a socket that is about to close: the kernel has already said yes to these clients, and
  // would reset them. So they are let in beyond the limit of connections.
  void accept_backlog();
  // Lets go of the socket, and calls back once the last connection has closed.
  void drain(Drain cause, std::function<void()> on_drained);

  // For the connections.
  [[nodiscard]] const config::Config& config() const override { return *config_; }
  [[nodiscard]] const config::Listener& listener() const { return listen_socket_.settings; }
  [[nodiscard]] const std::shared_ptr<const certs::ServerTls>& tls() const {
    return listen_socket_.tls;
  }
  [[nodiscard]] Acceptor& acceptor() const override { return acceptor_; }
  Connections& connections() override { return connections_; }
  void warn(std::string_view message) override;
  void note_cut(Cut cut, std::string_view what, const ClientInfo& client) override;

 private:
  bool accept_one();
  bool accept_into(Quota::Share place);
  void rest(std::string_view cause);

  std::shared_ptr<const config::Config> config_;
  ListenSocket listen_socket_;
  Quota& quota_;
  Acceptor& acceptor_;
  CutLog& cuts_;
  std::optional<Poll> poll_;
  Connections connections_;
  Timer rest_timer_;
  Throttle warnings_{10s};
  std::function<void()> on_crowded_;
};

}  // namespace rouse::proxy
