#include "conformance/support/harness/sockets.h"

#include <poll.h>

#include <stdexcept>
#include <system_error>

namespace rouse::conformance {
namespace {

void check_socket_call(int result, const std::string& what) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), what);
  }
}

Descriptor open_socket(const Ip& ip) {
  raise_descriptor_limit();
  Descriptor socket(::socket(ip.is_v4() ? AF_INET : AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  check_socket_call(socket.get(), "cannot open a socket");
  return socket;
}

void bind_socket(const Descriptor& socket, const SocketAddress& address) {
  NativeAddress native = address.native();
  check_socket_call(::bind(socket.get(), native.get(), native.size),
                    "cannot bind " + address.text());
}

}  // namespace

Connection connect_to(const SocketAddress& address, const std::optional<Ip>& from, Duration limit) {
  Descriptor socket = open_socket(address.ip);
  if (from) {
    bind_socket(socket, {.ip = *from});
  }
  NativeAddress native = address.native();
  check_socket_call(::connect(socket.get(), native.get(), native.size),
                    "cannot connect to " + address.text());
  // kube-proxy rejects a first SYN while a Service has no endpoint. The kernel keeps that error
  // although a later SYN succeeds, and poll() would never again call the socket silent.
  while (::recv(socket.get(), nullptr, 0, MSG_ERRQUEUE) >= 0) {
  }
  return Connection(std::move(socket), limit);
}

bool accepts(const SocketAddress& address) {
  NativeAddress native = address.native();
  return ::connect(open_socket(address.ip).get(), native.get(), native.size) == 0;
}

ScriptedBackend::ScriptedBackend(Start start) : socket_(open_socket(Ip::loopback_v4())) {
  bind_socket(socket_, address_);
  NativeAddress bound;
  check_socket_call(::getsockname(socket_.get(), bound.get(), &bound.size), "getsockname");
  address_ = SocketAddress::from_native(bound.get());
  if (start == Start::listening) {
    listen();
  }
}

void ScriptedBackend::listen(int backlog) {
  check_socket_call(::listen(socket_.get(), backlog), "cannot listen on " + address_.text());
}

Connection ScriptedBackend::accept() {
  if (undisturbed_for(wait_limit)) {
    throw std::runtime_error("nobody connected to the backend");
  }
  Descriptor socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  check_socket_call(socket.get(), "cannot accept");
  return Connection(std::move(socket));
}

bool ScriptedBackend::undisturbed_for(Duration span) const {
  pollfd watch{.fd = socket_.get(), .events = POLLIN};
  return ::poll(&watch, 1, static_cast<int>(span / 1ms)) == 0;
}

std::string ScriptedBackend::driver() const {
  return "static: {endpoints: [\"" + address_.text() + "\"]}";
}

}  // namespace rouse::conformance
