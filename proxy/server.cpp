#include "proxy/server.h"

#include <algorithm>
#include <system_error>

#include "base/log.h"
#include "proxy/http1/client_connection.h"

namespace rouse::proxy {
namespace {

// So that a flood of connections leaves time for those already open.
constexpr int accepts_per_turn = 64;

}  // namespace

Server::Listener::Listener(Server& server, Descriptor listening)
    : socket(std::move(listening)), poll(server.loop_, socket.get(), [this, &server](int) {
        for (int count = 0; count < accepts_per_turn && server.accept_one(*this); ++count) {
        }
      }) {}

Server::Server(Loop& loop, const config::Config& config, Quota& connections, Acceptor& acceptor)
    : loop_(loop),
      config_(config),
      connection_quota_(connections),
      acceptor_(acceptor),
      connections_(loop),
      rest_timer_(loop, [this] { watch_listeners(UV_READABLE); }) {}

void Server::listen(Descriptor socket) {
  listeners_.emplace_back(*this, std::move(socket)).poll.watch(UV_READABLE);
}

void Server::drain(std::function<void()> on_drained) {
  // The kernel has already said yes to these clients, and would reset them.
  for (const Listener& listener : listeners_) {
    for (int count = 0; count < SOMAXCONN && accept_one(listener); ++count) {
    }
  }
  listeners_.clear();
  connections_.for_each([](ClientConnection& connection) { connection.drain(); });
  on_drained_ = std::move(on_drained);
  tell_if_drained();
}

void Server::retire(ClientConnection& connection) {
  connections_.retire(connection);
  tell_if_drained();
}

void Server::tell_if_drained() {
  if (on_drained_ && connections_.empty()) {
    std::exchange(on_drained_, nullptr)();
  }
}

bool Server::accept_one(const Listener& listener) {
  Quota::Share place(connection_quota_);
  if (!place.take(1)) {
    rest(fmt::format("limits.connections ({}) is reached", connection_quota_.limit()));
    return false;
  }
  NativeAddress from;
  Descriptor socket(
      ::accept4(listener.socket.get(), from.get(), &from.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) {
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
      rest(std::generic_category().message(errno));
    }
    return false;
  }
  const Ip ip = SocketAddress::from_native(from.get()).ip;
  const bool trusted = std::ranges::any_of(config_.trusted_proxies,
                                           [&ip](const Cidr& range) { return range.contains(ip); });
  connections_.add<http1::ClientConnection>(*this, std::move(socket),
                                            Peer{.ip = ip, .text = ip.text(), .trusted = trusted},
                                            std::move(place));
  return true;
}

// New clients wait in the kernel's backlog meanwhile, and so are not lost.
void Server::rest(std::string_view cause) {
  if (loop_.now() >= next_warning_) {
    next_warning_ = loop_.now() + 10s;
    Log().warn("new connections have to wait: {}", cause);
  }
  watch_listeners(0);
  rest_timer_.start(10ms);
}

void Server::watch_listeners(int events) {
  for (Listener& listener : listeners_) {
    listener.poll.watch(events);
  }
}

}  // namespace rouse::proxy
