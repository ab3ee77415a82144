#include "base/net/listen.h"

#include <netinet/tcp.h>

#include <climits>
#include <system_error>

#include "base/net/socket.h"

namespace rouse {

ListeningSockets listen_on(SocketAddress address, size_t count, const std::vector<int>& departing) {
  const auto check = [&address](int result) {
    if (result < 0) {
      throw std::system_error(errno, std::generic_category(), "cannot listen on " + address.text());
    }
  };
  if (address.ip == Ip() && !open_tcp_socket(address.ip) && errno == EAFNOSUPPORT) {
    address.ip = Ip(in_addr{});  // Every interface, on a kernel without IPv6.
  }

  for (const int fd : departing) {
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, 1);
  }
  std::vector<Descriptor> sockets;
  while (sockets.size() < count) {
    const int fd = sockets.emplace_back(open_tcp_socket(address.ip)).get();
    check(fd);
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    // The first socket shares its port only once it has it, or a second rouse would silently take
    // half of this one's connections.
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, sockets.size() > 1 || !departing.empty() ? 1 : 0);
    NativeAddress native = address.native();
    check(::bind(fd, native.get(), native.size));
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, count > 1 || !departing.empty() ? 1 : 0);
    check(::listen(fd, INT_MAX));
    check(::getsockname(fd, native.get(), &native.size));
    address = SocketAddress::from_native(native.get());
  }
  return {.address = address, .sockets = std::move(sockets)};
}

size_t backlog_of(int listening_socket) {
  tcp_info info{};
  socklen_t size = sizeof(info);
  ::getsockopt(listening_socket, IPPROTO_TCP, TCP_INFO, &info, &size);
  return info.tcpi_unacked;  // That is what the field holds for a listening socket.
}

}  // namespace rouse
