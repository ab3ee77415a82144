#include "base/net/unix_socket.h"

#include <sys/socket.h>

#include <cerrno>
#include <optional>

namespace rouse {

bool has_rightful_listener(int socket, UnixPath path) {
  const std::optional<uid_t> user = path.listener();
  ucred peer{};
  socklen_t size = sizeof(peer);
  return !user ||
         (::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == *user);
}

Descriptor connect_unix(UnixPath path) {
  NativeAddress native = SocketAddress::at(path).native();
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  int error = 0;
  if (!socket || ::connect(socket.get(), native.get(), native.size) != 0) {
    error = errno;
  } else if (!has_rightful_listener(socket.get(), path)) {
    error = EPERM;
  }
  if (error != 0) {
    socket = {};
    errno = error;
  }
  return socket;
}

}  // namespace rouse
