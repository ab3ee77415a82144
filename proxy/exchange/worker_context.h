#pragma once

#include "base/event/deferred_delete.h"
#include "base/time/throttle.h"
#include "certs/keyring.h"
#include "proxy/exchange/access_log.h"
#include "proxy/exchange/exchange.h"
#include "proxy/routing/router.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy {

// One worker's requests, and what they share.
class WorkerContext final : public Acceptor, NonCopyable {
 public:
  WorkerContext(Loop& loop, const certs::Keyring& keyring, AccessLog& access_log,
                Quota& backend_quota);
  virtual ~WorkerContext() = default;

  void set_router(Router router) { router_ = std::move(router); }
  void set_header_bytes(size_t limit) { header_bytes_ = limit; }
  void expire_all();
  // From now on quiet streams are ended, so that they do not hold up an exit.
  void dismiss_quiet();
  // While clients wait for a place: ends the requests whose own client has all but stopped.
  void shed_slow_clients(const config::Timeouts& timeouts);

  // Acceptor
  RequestHandler& accept(StreamPtr stream, const ClientInfo& client_info) override;
  [[nodiscard]] bool has_passthrough() const override { return router_.table->has_passthrough(); }
  [[nodiscard]] bool passes_through(std::string_view server_name) const override {
    return router_.table->find_passthrough(server_name) != nullptr;
  }

  // For the exchanges.
  [[nodiscard]] Loop& loop() const { return backend_connections_.loop(); }
  [[nodiscard]] AccessLog& access_log() const { return access_log_; }
  [[nodiscard]] const Router& router() const { return router_; }
  StreamPtr open_stream(const config::Service& service, activator::Backend& backend,
                        const Head& request, StreamHandler& handler, BackendPool::Reuse reuse);
  void report_backend_error(const config::Service& service, const Head& request,
                            std::string_view cause);
  // The requests that were for no service.
  activator::RequestTally& unrouted() { return unrouted_; }
  void retire(Exchange& exchange) { exchanges_.retire(exchange); }

 private:
  size_t header_bytes_ = 0;
  const certs::Keyring& keyring_;
  AccessLog& access_log_;
  Quota& backend_quota_;
  Router router_;
  Connections backend_connections_;
  DeferredDeleteSet<Exchange> exchanges_;
  Timer dismissal_timer_;
  Throttle warnings_{1s};  // A backend that fails one request tends to fail them all.
  activator::RequestTally unrouted_;
};

}  // namespace rouse::proxy
