#include "proxy/filters/forward_auth/server.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "activator/gate/caller_check.h"
#include "certs/keyring.h"
#include "proxy/filters/forward_auth/tenant_reach.h"
#include "proxy/transport/shared_state.h"

namespace rouse::proxy {
namespace {

constexpr Duration auth_lookup_interval = 5s;
constexpr Duration auth_permit_poll = 10ms;
constexpr Duration auth_connect_timeout = 3s;
constexpr Duration auth_keepalive = 30s;

}  // namespace

AuthServer::Turn::Turn(AuthServer& server, Caller& caller)
    : server_(server), caller_(caller), place_(server.queue_.insert(server.queue_.end(), this)) {
  server_.turn_timer_.start_soon();
}

AuthServer::Turn::~Turn() {
  server_.last_used_ = server_.worker_.loop().now();
  if (place_) {
    server_.queue_.erase(*place_);
    return;
  }
  --server_.under_way_;
  if (!server_.queue_.empty()) {
    server_.turn_timer_.start_soon();
  }
}

AuthServer::AuthServer(WorkerLocals& worker, Origin origin)
    : worker_(worker),
      origin_(std::move(origin)),
      quota_(std::make_shared<Quota::Party>(worker.shared().backend_connections)),
      turn_timer_(worker.loop(), [this] { give_turns(); }) {}

void AuthServer::note_unreachable(const SocketAddress& address) {
  if (!addresses_.empty() && addresses_.front() == address) {
    std::ranges::rotate(addresses_, addresses_.begin() + 1);
  }
}

std::shared_ptr<http1::Pool> AuthServer::shared_pool(const SocketAddress& address) {
  std::shared_ptr<http1::Pool>& pool = pools_[address];
  if (!pool) {
    pool = new_pool(address, auth_keepalive);
  }
  return pool;
}

std::shared_ptr<http1::Pool> AuthServer::private_pool(const SocketAddress& address) const {
  return new_pool(address, 0s);
}

std::shared_ptr<http1::Pool> AuthServer::new_pool(const SocketAddress& address,
                                                  Duration keepalive) const {
  Dialer dialer{.context = worker_.backends(),
                .quota = quota_,
                .timeouts = {.connect = auth_connect_timeout, .backend_keepalive = keepalive},
                .address = address};
  if (origin_.tls) {
    std::string name = origin_.address.host;
    if (name.ends_with('.')) {
      name.pop_back();
    }
    dialer.tls = worker_.keyring().client({.verify = origin_.verify}, std::move(name));
  }
  return std::make_shared<http1::Pool>(dialer);
}

// Calls go to the known addresses while the name is looked up again.
void AuthServer::give_turns() {
  if (!queue_.empty() && !lookup_ && (addresses_.empty() || worker_.loop().now() >= next_lookup_)) {
    look_up();
  }
  while (!queue_.empty() && !addresses_.empty() && under_way_ < most_calls_at_once) {
    take_first_caller().on_turn();
  }
}

void AuthServer::look_up() {
  if (origin_.of_tenant && !Ip::parse(origin_.address.host)) {
    lookup_permit_ = worker_.shared().tenant_lookups.permit_for(origin_.tenant);
    if (!lookup_permit_) {
      turn_timer_.start(auth_permit_poll);
      return;
    }
  }
  lookup_.emplace(worker_.loop(), origin_.address,
                  [this](Lookup::Answer answer) { on_lookup(std::move(answer)); });
}

void AuthServer::on_lookup(Lookup::Answer answer) {
  lookup_.reset();
  lookup_permit_.reset();
  next_lookup_ = worker_.loop().now() + auth_lookup_interval;
  if (answer.error.empty()) {
    // Only these are ever dialled, so no spelling of a name, and no later record, gets round it.
    std::erase_if(answer.addresses, [this](const SocketAddress& address) {
      return origin_.of_tenant && !tenant_may_reach(address, worker_.shared().admin_port);
    });
    const activator::CallerCheck* callers = worker_.acceptor().callers();
    const size_t intercepted =
        std::erase_if(answer.addresses, [callers](const SocketAddress& address) {
          return callers != nullptr && callers->intercepts(address.ip);
        });
    if (!std::ranges::is_permutation(addresses_, answer.addresses)) {
      addresses_ = std::move(answer.addresses);
      pools_.clear();
    }
    answer.error =
        intercepted > 0
            ? fmt::format("{} is an intercepted Service, which rouse itself may not call",
                          origin_.address.text())
            : fmt::format(
                  "an Ingress cannot use {}, which is a loopback or link-local address or the "
                  "admin port",
                  origin_.address.text());
  }
  while (!queue_.empty() && addresses_.empty()) {
    take_first_caller().on_no_address(answer.error);
  }
  give_turns();
}

AuthServer::Caller& AuthServer::take_first_caller() {
  Turn& turn = *queue_.front();
  queue_.pop_front();
  turn.place_.reset();
  ++under_way_;
  return turn.caller_;
}

std::shared_ptr<AuthServer> AuthServers::find(WorkerLocals& worker,
                                              const AuthServer::Origin& origin) {
  std::shared_ptr<AuthServer>& server = servers_[origin];
  if (!server) {
    server = std::make_shared<AuthServer>(worker, origin);
  }
  if (!sweep_timer_.running()) {
    sweep_timer_.start(auth_keepalive);
  }
  return server;
}

void AuthServers::forget_unused() {
  std::erase_if(servers_, [now = sweep_timer_.clock().now()](const auto& entry) {
    return entry.second.use_count() == 1 && now - entry.second->last_used() >= auth_keepalive;
  });
  if (!servers_.empty()) {
    sweep_timer_.start(auth_keepalive);
  }
}

}  // namespace rouse::proxy
