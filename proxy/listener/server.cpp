#include "proxy/listener/server.h"

#include <poll.h>

#include <algorithm>
#include <system_error>

#include "base/log/log.h"
#include "base/net/listen.h"
#include "base/net/shortage.h"
#include "config/model/config.h"
#include "proxy/listener/protocol_detector.h"

namespace rouse::proxy {
namespace {

// So that a flood of connections leaves time for those already open.
constexpr size_t accepts_per_turn = 64;

}  // namespace

Server::Server(Loop& loop, std::shared_ptr<const config::Config> config, ListenSocket listen_socket,
               Quota& quota, Acceptor& acceptor, CutLog& cuts)
    : config_(std::move(config)),
      listen_socket_(std::move(listen_socket)),
      quota_(quota),
      acceptor_(acceptor),
      cuts_(cuts),
      connections_(loop),
      rest_timer_(loop, [this] { poll_->watch(UV_READABLE); }) {
  poll_.emplace(loop, socket()->get(), [this](int) {
    // To ask is cheaper than to accept until none is left: Linux makes a socket before it looks.
    const size_t waiting = std::clamp<size_t>(backlog_of(socket()->get()), 1, accepts_per_turn);
    for (size_t count = 0; count < waiting && accept_one(); ++count) {
    }
  });
  poll_->watch(UV_READABLE);
}

void Server::configure(std::shared_ptr<const config::Config> config) {
  // A connection settles these when it begins, and a proxy's may last for days.
  if (config->trusted_proxies != config_->trusted_proxies ||
      config->limits.header_bytes != config_->limits.header_bytes) {
    connections_.turn_over(Drain::reload);
  }
  config_ = std::move(config);
}

bool Server::renew(const ListenSocket& listen_socket) {
  config::Listener renewed = listen_socket_.settings;
  renewed.address = listen_socket.settings.address;  // One socket may be spelt in several ways.
  if (renewed.tls && listen_socket.settings.tls) {
    renewed.tls = listen_socket.settings.tls;
  }
  if (renewed != listen_socket.settings) {
    return false;
  }
  listen_socket_ = listen_socket;
  return true;
}

void Server::accept_backlog() {
  for (int count = 0; count < SOMAXCONN; ++count) {
    Quota::Share place(quota_);
    static_cast<void>(place.take(1));
    if (!accept_into(std::move(place))) {
      return;
    }
  }
}

void Server::drain(Drain cause, std::function<void()> on_drained) {
  rest_timer_.stop();
  poll_.reset();
  listen_socket_.socket.reset();
  connections_.drain(cause, std::move(on_drained));
}

void Server::warn(std::string_view message) {
  if (warnings_.allows(loop().now())) {
    Log().warn("{}", message);
  }
}

void Server::note_cut(Cut cut, std::string_view what, const ClientInfo& client) {
  cuts_.note(cut, fmt::format("{} from {}", what, client.text), loop().now());
}

bool Server::accept_one() {
  Quota::Share place(quota_);
  if (!place.take(1)) {
    rest(fmt::format("the limit of {} connections is reached", quota_.limit()));
    return false;
  }
  return accept_into(std::move(place));
}

bool Server::accept_into(Quota::Share place) {
  NativeAddress from;
  Descriptor client(
      ::accept4(socket()->get(), from.get(), &from.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!client) {
    if (is_shortage(errno)) {
      rest(std::generic_category().message(errno));
    }
    return false;
  }
  connections_.add<ProtocolDetector>(*this, std::move(client),
                                     SocketAddress::from_native(from.get()), std::move(place));
  return true;
}

// New clients wait in the kernel's backlog meanwhile, and so are not lost.
void Server::rest(std::string_view cause) {
  if (pollfd backlog{.fd = socket()->get(), .events = POLLIN}; ::poll(&backlog, 1, 0) == 0) {
    return;  // The room is used up, but nobody lacks any.
  }
  warn(fmt::format("new connections have to wait: {}", cause));
  if (on_crowded_) {
    on_crowded_();
  }
  poll_->watch(0);
  rest_timer_.start(10ms);
}

}  // namespace rouse::proxy
