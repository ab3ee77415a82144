#pragma once

#include <memory>
#include <vector>

#include "activator/gate.h"
#include "base/roster.h"
#include "proxy/access_log.h"
#include "proxy/backend_pool.h"
#include "proxy/exchange.h"
#include "proxy/route_table.h"

namespace rouse::proxy {

// Where requests go, for one worker. It is replaced whole, never changed.
struct Routing {
  std::shared_ptr<const RouteTable> table;
  std::vector<activator::Gate*> gates;  // By the table's service index.
};

// One worker's requests, and what they share.
class Forwarder final : public Acceptor, Pinned {
 public:
  Forwarder(Loop& loop, const config::Config& config, AccessLog& access_log);

  void set_routing(Routing routing) { routing_ = std::move(routing); }
  RequestHandler& accept(StreamPtr stream, const Peer& peer) override;
  void expire_all();

  // For the exchanges.
  [[nodiscard]] Loop& loop() const { return loop_; }
  [[nodiscard]] AccessLog& access_log() const { return access_log_; }
  [[nodiscard]] activator::Gate* route(std::string_view authority, std::string_view path) const;
  BackendPool& pool_of(activator::Backend& backend, const config::Service& service);
  void report_backend_error(const config::Service& service, const Head& request,
                            std::string_view cause);
  void retire(Exchange& exchange) { exchanges_.retire(exchange); }

 private:
  Loop& loop_;
  const config::Config& config_;
  AccessLog& access_log_;
  Routing routing_;
  Roster<BackendConnection> backend_connections_;
  Roster<Exchange> exchanges_;
  Instant next_warning_;
};

}  // namespace rouse::proxy
