#pragma once

#include <optional>
#include <string_view>

#include "base/event/deferred_delete.h"
#include "base/time/throttle.h"
#include "certs/keyring.h"
#include "config/model/fwd.h"
#include "config/model/limits.h"
#include "proxy/exchange/access_log.h"
#include "proxy/exchange/exchange.h"
#include "proxy/routing/router.h"
#include "proxy/transport/shared_state.h"
#include "proxy/upstream/upstream_context.h"

namespace rouse::proxy {

// One worker's requests, and what they share.
class WorkerContext final : public Acceptor, NonCopyable {
 public:
  WorkerContext(Loop& loop, SharedState& shared, const certs::Keyring& keyring,
                AccessLog& access_log);

  void configure(const config::Config& config);
  void set_router(Router router) { router_ = std::move(router); }
  void expire_all();
  // From now on WebSockets, and quiet and idle streams, are ended, so that none holds up an exit.
  void dismiss_idle();
  // The requests that were for no service.
  [[nodiscard]] const activator::RequestTally& unrouted() const { return unrouted_; }

  // Acceptor
  RequestHandler& accept(StreamPtr stream, ClientInfo& connection) override;
  [[nodiscard]] bool has_passthrough() const override { return router_.table->has_passthrough(); }
  [[nodiscard]] bool passes_through(std::string_view server_name) const override {
    return router_.find_passthrough(server_name) != nullptr;
  }
  [[nodiscard]] std::vector<const certs::ClientAuthority*> client_authorities(
      const config::Listener& listener, std::string_view server_name) const override;
  [[nodiscard]] Reception receive(std::string_view gateway_port,
                                  std::optional<std::string_view> server_name) const override {
    return router_.table->find_gateway_port(gateway_port).receive(server_name);
  }
  [[nodiscard]] activator::CallerCheck* callers() const override { return router_.callers.get(); }

  // For the exchanges. `gate` is null for a request that has no service.
  [[nodiscard]] Loop& loop() const { return upstreams_.loop(); }
  [[nodiscard]] const Router& router() const { return router_; }
  WorkerLocals& filter_locals() { return filter_locals_; }
  UpstreamContext& upstreams() { return upstreams_; }
  MirrorCalls& mirrors() { return mirrors_; }
  Quota& read_ahead_room() { return shared_.read_ahead; }
  ScanRoom& scan_room() { return shared_.scan_room; }
  [[nodiscard]] const config::Timeouts& timeouts() const { return timeouts_; }
  void report_backend_error(const config::Service& service, const Request& request,
                            std::string_view cause);
  void note_cut(Cut cut, const Request& request, const activator::Gate* gate);
  void record(const Outcome& outcome, activator::Gate* gate);
  void retire(Exchange& exchange) { exchanges_.retire(exchange); }

 private:
  SharedState& shared_;
  AccessLog& access_log_;
  config::Timeouts timeouts_;
  Router router_;
  UpstreamContext upstreams_;
  WorkerLocals filter_locals_;
  MirrorCalls mirrors_;
  DeferredDeleteSet<Exchange> exchanges_;
  Timer dismissal_timer_;
  Throttle warnings_{1s};  // A backend that fails one request tends to fail them all.
  activator::RequestTally unrouted_;
};

}  // namespace rouse::proxy
