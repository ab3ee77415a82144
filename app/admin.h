#pragma once

#include <functional>

#include "activator/activator.h"
#include "app/admin_access.h"
#include "proxy/server.h"

namespace rouse::app {

// The admin port, on the control loop.
class Admin final : proxy::Acceptor, Pinned {
 public:
  Admin(Loop& control, const config::Config& config, size_t max_connections,
        activator::Activator& activator);
  ~Admin();

  void listen(Descriptor socket, const SocketAddress& address);

  // Shutdown has begun.
  void report_unready() { shutting_down_ = true; }
  // The workers have stopped, so services can no longer be inspected.
  void report_stopped() { stopped_ = true; }

 private:
  class Call;
  using Reply = std::function<void(proxy::LocalResponse)>;

  proxy::RequestHandler& accept(proxy::StreamPtr stream, const proxy::Peer& peer) override;
  void answer(const proxy::Head& request, const Reply& reply);
  [[nodiscard]] proxy::LocalResponse readiness() const;
  void list_services(const Reply& reply);
  void show_service(std::string_view name, const Reply& reply);

  activator::Activator& activator_;
  AdminAccess access_;
  Quota connections_;
  proxy::Server server_;
  Roster<Call> calls_;
  bool shutting_down_ = false;
  bool stopped_ = false;
};

}  // namespace rouse::app
