#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "activator/gate/gate.h"
#include "certs/gateway_tls.h"
#include "certs/server_tls.h"
#include "config/model/fwd.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/listener/listener_manager.h"

namespace rouse::proxy::test {

// One worker of rouse, with the first listener and the services of a configuration. Each service is
// asleep until it is given backends. Services are known by their place in the configuration.
class Rig : NonCopyable {
 public:
  struct Options {
    size_t client_connections = 10'000;
    size_t backend_connections = 10'000;
    // For routes that only an Ingress can give.
    std::function<void(config::RouteSet&)> change_routes;
    // Adds to the filters of each route.
    std::function<void(Filters&)> add_filters;
    // Returns what is to stand between the codecs and the worker.
    std::function<Acceptor&(Acceptor&)> tap;
    std::shared_ptr<const certs::ServerTls> tls;  // The listener's.
    std::shared_ptr<activator::CallerCheck> callers;
  };

  Rig(Loop& loop, const config::Config& config, const Options& options);
  // NOLINTNEXTLINE(bugprone-exception-escape): an exception here should end the test.
  ~Rig() { context_.expire_all(); }

  void accept(Descriptor client, const Ip& from);
  void set_backends(const std::vector<uint16_t>& ports, size_t service = 0);
  // As if a reload had removed every service and route.
  void remove_routes();
  // As if it had brought these routes, of the same services.
  void set_routes(const config::Config& config) { set_routes(config::routes_of(config)); }
  void set_routes(config::RouteSet routes);
  // As when clients wait for a connection.
  void make_room() { shared.on_crowded.send(); }
  // As at a shutdown, and at its deadline.
  void drain() {
    listeners_.drain([] {});
  }
  void dismiss_idle() { context_.dismiss_idle(); }
  void expire() { context_.expire_all(); }

  [[nodiscard]] activator::Usage usage(size_t service = 0) const;
  // Whether a request has woken it, or has restarted its clock.
  [[nodiscard]] bool has_noticed(size_t service = 0) const;
  // Of all services, and of none.
  [[nodiscard]] activator::RequestTally requests();
  // Whether every connection, place and byte has been given back.
  [[nodiscard]] bool is_empty();

  SharedState shared;

 private:
  struct Service {
    Service(Rig& rig, Loop& loop, const config::Service& settings);

    Executor* worker;
    activator::EndpointSnapshot snapshot;
    activator::GateSet gates;
    activator::Gate& gate = gates.on(0);
  };

  Quota held_bytes_;
  Quota held_connections_;
  certs::Keyring keyring_;
  certs::GatewayTls gateway_tls_;
  AccessLog access_log_;
  std::atomic<bool> ready_ = true;
  WorkerContext context_;
  std::deque<Service> services_;  // Their pools use the context.
  ListenerManager listeners_;
};

}  // namespace rouse::proxy::test
