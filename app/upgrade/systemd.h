#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "app/upgrade/handover.h"

namespace rouse::app {

// What rouse and a service manager tell each other, as in sd_notify(3) and sd_listen_fds(3).
// Without one it does nothing.
class Systemd {
 public:
  // Takes its variables out of the environment, so that no backend gets them. It comes before there
  // are threads.
  Systemd();

  // Empty if nobody listens.
  [[nodiscard]] const std::string& notify_socket() const { return notify_socket_; }
  // Lines such as "READY=1".
  void notify(std::string_view state) const;
  void notify_reloading() const;

  // The listening TCP sockets that it has passed, which become the caller's.
  std::vector<HandedListener> take_sockets();

 private:
  std::string notify_socket_;
  int sockets_ = 0;
};

}  // namespace rouse::app
