#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "app/reload/setup.h"
#include "app/upgrade/handover.h"
#include "config/model/listener.h"
#include "proxy/listener/server.h"

namespace rouse::app {

// The sockets of one configuration's listeners. Each closes when no configuration and no worker
// has it any more.
class Listeners {
 public:
  Listeners() = default;
  // Shares the sockets of `earlier` where the address stays, so that no connection is refused
  // meanwhile, and binds the others. Throws std::system_error.
  Listeners(const Setup& setup, size_t workers, const Listeners& earlier);
  // Takes the sockets of an old process, or those from systemd, to serve as `earlier`.
  Listeners(const std::vector<HandedListener>& handed,
            const std::vector<HandedListener>& activated);

  void add_to(Handover& handover) const;
  // The sockets from systemd that have this address. "Every interface" may have one for each
  // family.
  [[nodiscard]] std::vector<std::shared_ptr<const Descriptor>> activated_at(
      const SocketAddress& address) const;
  // The addresses of those that no listener has.
  [[nodiscard]] std::vector<SocketAddress> unused_activated() const;

  [[nodiscard]] std::vector<proxy::ListenSocket> listen_sockets(
      size_t worker, const certs::Keyring& keyring) const;
  [[nodiscard]] std::optional<uint16_t> https_port() const;
  // For the log.
  [[nodiscard]] std::vector<std::string> urls() const;

 private:
  struct Listener {
    config::Listener settings;
    SocketAddress asked;
    SocketAddress bound;  // With the port that the system chose.
    std::vector<std::shared_ptr<const Descriptor>>
        sockets;  // One for each worker, unless they were inherited.
  };

  [[nodiscard]] const SocketAddress& address_of(const HostPort& address) const;
  void take_over(std::vector<Listener>& earlier);
  static void bind(Listener& listener, size_t workers, const std::vector<Listener>& departing);

  size_t workers_ = 0;
  // They are kept even while unused, since systemd keeps their addresses from being bound.
  std::vector<Listener> activated_;
  std::vector<Listener> all_;  // In the order of the configuration.
};

}  // namespace rouse::app
