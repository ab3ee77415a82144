#include "activator/probe/tcp_probe.h"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <utility>

#include "base/net/unix_socket.h"

namespace rouse::activator {

TcpProbe::TcpProbe(SocketAddress address) : address_(address) {
  if (address.path) {
    if (Descriptor connected = connect_unix(address.path)) {
      socket_ = std::move(connected);
    } else if (errno != EAGAIN) {
      // Only a listener has a backlog that can be full, and a server makes its file as it binds.
      result_ = errno == ENOENT ? ECONNREFUSED : errno;
    }
    return;
  }
  NativeAddress native = address.native();
  socket_ =
      Descriptor(::socket(native.get()->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // The kernel may lend this socket the very port that the backend is about to bind.
  const int on = 1;
  if (!socket_ || ::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
      (::connect(socket_.get(), native.get(), native.size) != 0 && errno != EINPROGRESS)) {
    result_ = errno;
    return;
  }
  pollfd answer{.fd = socket_.get(), .events = POLLOUT};
  result_ = ::poll(&answer, 1, 0) == 1 ? read_result() : EINPROGRESS;
}

void TcpProbe::await(Loop& loop, std::function<void(int)> callback) {
  poll_.emplace(loop, socket_.get(), [this, callback = std::move(callback)](int) mutable {
    poll_->watch(0);
    result_ = read_result();
    std::exchange(callback, nullptr)(result_);
  });
  poll_->watch(UV_WRITABLE);
}

Descriptor TcpProbe::take_socket() {
  poll_.reset();
  return std::move(socket_);
}

int TcpProbe::read_result() {
  int error = 0;
  socklen_t size = sizeof(error);
  ::getsockopt(socket_.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  NativeAddress own;
  if (error != 0 || ::getsockname(socket_.get(), own.get(), &own.size) != 0 ||
      SocketAddress::from_native(own.get()) != address_) {
    return error;
  }
  // Lent that port, the socket has connected to itself. A reset leaves no TIME_WAIT on it.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  return ECONNREFUSED;
}

}  // namespace rouse::activator
