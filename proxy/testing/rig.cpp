#include "proxy/testing/rig.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <utility>

#include "config/model/config.h"
#include "proxy/filters/catalogue.h"
#include "proxy/listener/protocol_detector.h"

namespace rouse::proxy::test {
namespace {

ListenSocket socket_without_a_port(const config::Listener& listener, const Rig::Options& options) {
  return {.socket = std::make_shared<const Descriptor>(::eventfd(0, 0)),
          .settings = listener,
          .tls = options.tls};
}

bool is_unused(Quota& quota) { return Quota::Share(quota).take(quota.limit()); }

}  // namespace

Rig::Service::Service(Rig& rig, Loop& loop, const config::Service& settings)
    : worker(&loop),
      snapshot{.settings = std::make_shared<const config::Service>(settings),
               .scaled = settings.scaled()},
      gates({.workers = std::span(&worker, 1),
             .held_bytes = rig.held_bytes_,
             .held_connections = rig.held_connections_,
             .backend_connections = rig.shared.backend_connections},
            snapshot, [] {
              return activator::Gate::Callbacks{
                  .on_demand = [](uint64_t, const activator::Visit&) {},
                  .on_load = [](const activator::LoadStep&) {}};
            }) {}

Rig::Rig(Loop& loop, const config::Config& config, const Options& options)
    : held_bytes_(config.limits.held_bytes),
      held_connections_(options.client_connections),
      context_(loop, shared, keyring_, access_log_),
      listeners_(loop, shared, options.tap ? options.tap(context_) : context_) {
  shared.client_connections.set_limit(options.client_connections);
  shared.backend_connections.set_limit(options.backend_connections);
  if (config.limits.buffer_bytes) {
    shared.buffers.set(*config.limits.buffer_bytes);
  }
  Catalogue catalogue;
  const auto filters_for = [&](const config::Route& route) {
    Filters filters = catalogue.filters_for(route);
    if (options.add_filters) {
      options.add_filters(filters);
    }
    return filters;
  };
  config::RouteSet routes = config::routes_of(config);
  if (options.change_routes) {
    options.change_routes(routes);
  }
  Router router{
      .table = std::make_shared<const RouteTable>(
          std::move(routes), filters_for, std::bind_front(&certs::GatewayTls::of, &gateway_tls_)),
      .trusted_proxies = config.trusted_proxies,
      .ready = &ready_,
      .callers = options.callers};
  const auto gates = std::make_shared<std::vector<activator::GateSet*>>();
  for (const config::Service& settings : config.services) {
    gates->push_back(&services_.emplace_back(*this, loop, settings).gates);
  }
  router.gates = gates;
  context_.configure(config);
  context_.set_router(router);
  listeners_.configure(std::make_shared<const config::Config>(config),
                       {socket_without_a_port(config.listeners.front(), options)});
}

void Rig::accept(Descriptor client, const Ip& from) {
  Quota::Share place(shared.client_connections);
  if (!place.take(1)) {
    throw std::logic_error("the rig has no room for another client");
  }
  listeners_.for_each([&](Server& server) {
    server.connections().add<ProtocolDetector>(server, std::move(client), SocketAddress{.ip = from},
                                               std::move(place));
  });
}

void Rig::set_backends(const std::vector<uint16_t>& ports, size_t service) {
  auto& [worker, snapshot, gates, gate] = services_.at(service);
  ++snapshot.serial;
  snapshot.wakes += snapshot.backends.empty() && !ports.empty() ? 1U : 0U;
  snapshot.backends.clear();
  for (const uint16_t port : ports) {
    const SocketAddress address{.ip = Ip::loopback_v4(), .port = port};
    snapshot.backends.push_back(
        {.id = address.text(),
         .replica = address.text(),
         .address = address,
         .protocol = snapshot.settings->protocol.value_or(config::Protocol::http1)});
  }
  gates.shared_state().slots.update(snapshot.backends, snapshot.settings->scale.limit,
                                    worker->now());
  gate.apply(std::make_shared<const activator::EndpointSnapshot>(snapshot));
}

void Rig::remove_routes() {
  context_.set_router({.table = std::make_shared<const RouteTable>(config::RouteSet(), nullptr)});
}

void Rig::set_routes(config::RouteSet routes) {
  Catalogue catalogue;
  Router router = context_.router();
  router.table = std::make_shared<const RouteTable>(
      std::move(routes),
      [&catalogue](const config::Route& route) { return catalogue.filters_for(route); },
      std::bind_front(&certs::GatewayTls::of, &gateway_tls_));
  context_.set_router(std::move(router));
}

activator::Usage Rig::usage(size_t service) const { return services_.at(service).gate.usage(); }

bool Rig::has_noticed(size_t service) const {
  const activator::Usage seen = usage(service);
  return seen.active() || seen.last_end || seen.last_visit;
}

activator::RequestTally Rig::requests() {
  activator::RequestTally tally = context_.unrouted();
  for (Service& service : services_) {
    tally.add(service.gate.requests());
  }
  return tally;
}

bool Rig::is_empty() {
  const auto is_idle = [](Service& service) {
    const activator::Usage usage = service.gate.usage();
    return !usage.active() && usage.closing == 0 &&
           is_unused(service.gates.shared_state().held_requests);
  };
  return std::ranges::all_of(services_, is_idle) && is_unused(shared.client_connections) &&
         is_unused(shared.backend_connections) && is_unused(held_bytes_) &&
         shared.scan_room.is_unused() && is_unused(held_connections_);
}

}  // namespace rouse::proxy::test
