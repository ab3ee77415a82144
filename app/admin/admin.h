#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "activator/activator.h"
#include "app/admin/access.h"
#include "app/admin/local_users.h"
#include "app/admin/order_log.h"
#include "app/admin/service_api.h"
#include "app/metrics/exporter.h"
#include "config/model/fwd.h"
#include "proxy/listener/server.h"
#include "proxy/transport/shared_state.h"

namespace rouse::app {

// The admin port, on the control loop.
class Admin final : proxy::Acceptor, NonCopyable {
 public:
  Admin(Loop& control, size_t max_connections, activator::Activator& activator,
        std::list<proxy::Worker>& workers, proxy::SharedState& shared,
        const std::atomic<bool>& ready);
  ~Admin();

  // The first comes before listen().
  void configure(std::shared_ptr<const config::Config> config, std::optional<std::string> token);
  void listen(std::shared_ptr<const Descriptor> socket, const SocketAddress& address);
  // They are called for POST /v1/reload and POST /v1/upgrade.
  void on_reload(std::function<void(const Reply&)> callback) { reload_ = std::move(callback); }
  void on_upgrade(std::function<void(const Reply&)> callback) { upgrade_ = std::move(callback); }
  // Leaves the port to the process that has taken over, and sends there those who are connected.
  void make_way(std::function<void()> on_drained);

  void show_certificates(certs::acme::StatusSource source) {
    exporter_.show_certificates(source);
    certificates_ = std::move(source);
  }
  // The source gives their Services.
  void show_gateways(std::function<std::set<std::string>()> source) {
    gateways_ = std::move(source);
  }
  void show_routes(ServiceApi::FindRoutes find) { services_.show_routes(std::move(find)); }
  ReloadTally& reloads() { return exporter_.reloads(); }

  // The workers have stopped, so there are no more metrics, lists or orders.
  void report_stopped() { stopped_ = true; }

 private:
  class Call;  // NOLINT(*-virtual-class-destructor): it is final

  proxy::RequestHandler& accept(proxy::StreamPtr stream, proxy::ClientInfo& client_info) override;
  void identify(const proxy::Head& request, const SocketAddress& client,
                const LocalUsers::Callback& callback);
  std::optional<proxy::LocalResponse> admit(const proxy::Head& request, const Requester& requester);
  void answer(const proxy::Head& request, const Requester& requester, const Ip& client,
              std::string_view body, const Reply& reply);
  [[nodiscard]] proxy::LocalResponse readiness() const;
  void answer_peer(std::string_view body, const Reply& reply);

  Loop& control_;
  activator::Activator& activator_;
  const std::atomic<bool>& ready_;
  std::shared_ptr<const config::Config> config_;
  AdminAccess access_;
  OrderLog orders_;
  ServiceApi services_;
  proxy::CutLog& cuts_;
  Quota connections_;
  Throttle turnovers_{2 * proxy::drain_grace};  // Each starts that grace afresh.
  std::optional<proxy::Server> server_;
  certs::acme::StatusSource certificates_;
  std::function<std::set<std::string>()> gateways_;
  Exporter exporter_;
  DeferredDeleteSet<Call> calls_;
  LocalUsers users_{control_};
  std::function<void(const Reply&)> reload_;
  std::function<void(const Reply&)> upgrade_;
  bool stopped_ = false;
  bool superseded_ = false;
  Timer shed_timer_{control_, [this] {
                      server_->connections().for_each([](proxy::Connection& each) { each.shed(); });
                    }};
};

}  // namespace rouse::app
