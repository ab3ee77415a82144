#include "app/upgrade/systemd.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <system_error>
#include <utility>

#include "app/upgrade/variable.h"
#include "base/descriptor.h"
#include "base/log/log.h"
#include "base/net/socket.h"
#include "base/text/text.h"

namespace rouse::app {
namespace {

constexpr int first_passed_fd = 3;

bool socket_option_is(int fd, int name, int expected) {
  int value = 0;
  socklen_t size = sizeof(value);
  return ::getsockopt(fd, SOL_SOCKET, name, &value, &size) == 0 && value == expected;
}

}  // namespace

Systemd::Systemd() : notify_socket_(take_variable("NOTIFY_SOCKET")) {
  const auto count = parse_number<uint16_t>(take_variable("LISTEN_FDS"));
  if (parse_number<pid_t>(take_variable("LISTEN_PID")) == ::getpid()) {
    sockets_ = count.value_or(0);
  }
  take_variable("LISTEN_FDNAMES");
  take_variable("LISTEN_PIDFDID");
}

void Systemd::notify(std::string_view state) const {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (notify_socket_.empty()) {
    return;
  }
  const size_t length = notify_socket_.copy(std::data(address.sun_path), sizeof(address.sun_path));
  if (notify_socket_.starts_with('@')) {
    address.sun_path[0] = '\0';
  }
  const auto warn = [] {
    Log().warn("cannot notify systemd: {}", std::generic_category().message(errno));
  };
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket) {
    warn();
    return;
  }
  // Its queue can be full for a moment, and a lost MAINPID would end the service.
  const timeval timeout{.tv_sec = 5};
  ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
  while (::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
                  reinterpret_cast<const sockaddr*>(&address),
                  static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + length)) < 0) {
    if (errno != EINTR) {
      warn();
      return;
    }
  }
}

void Systemd::notify_reloading() const {
  notify(fmt::format("RELOADING=1\nMONOTONIC_USEC={}",
                     std::chrono::steady_clock::now().time_since_epoch() / 1us));
}

std::vector<HandedListener> Systemd::take_sockets() {
  std::vector<HandedListener> listeners;
  const int end = first_passed_fd + std::exchange(sockets_, 0);
  for (int fd = first_passed_fd; fd < end; ++fd) {
    NativeAddress native;
    if (!socket_option_is(fd, SO_PROTOCOL, IPPROTO_TCP) ||
        !socket_option_is(fd, SO_ACCEPTCONN, 1) ||
        ::getsockname(fd, native.get(), &native.size) != 0) {
      Log().warn("descriptor {} from systemd is not a listening TCP socket, and is not used", fd);
      ::fcntl(fd, F_SETFD, FD_CLOEXEC);
      continue;
    }
    ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    ::fcntl(fd, F_SETFL, O_NONBLOCK);
    set_tcp_options(fd);
    const SocketAddress address = SocketAddress::from_native(native.get());
    listeners.push_back({.asked = address, .bound = address, .sockets = {fd}});
  }
  return listeners;
}

}  // namespace rouse::app
