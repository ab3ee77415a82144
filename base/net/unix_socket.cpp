#include "base/net/unix_socket.h"

#include <sys/socket.h>

#include <cerrno>
#include <optional>

namespace rouse {
namespace {

bool peer_is_user(int fd, uid_t user) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  return ::getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == user;
}

}  // namespace

Descriptor connect_unix(UnixPath path) {
  NativeAddress native = SocketAddress::at(path).native();
  const std::optional<uid_t> listener = path.listener();
  Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  int error = 0;
  if (!socket || ::connect(socket.get(), native.get(), native.size) != 0) {
    error = errno;
  } else if (listener && !peer_is_user(socket.get(), *listener)) {
    error = EPERM;
  }
  if (error != 0) {
    socket = {};
    errno = error;
  }
  return socket;
}

}  // namespace rouse
