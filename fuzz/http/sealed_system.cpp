#include "fuzz/http/sealed_system.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/socket.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

SealedSystem*& current_system() {
  static SealedSystem* system = nullptr;
  return system;
}

}  // namespace

Instant wrapped_now() { return current_system() != nullptr ? current_system()->now() : Instant(); }

int wrapped_connect(int fd, const sockaddr* /*address*/, socklen_t /*size*/) {
  if (current_system() != nullptr && current_system()->dial(fd)) {
    return 0;
  }
  errno = ECONNREFUSED;
  return -1;
}

int wrapped_wait(int fd, epoll_event* events, int room, int milliseconds) {
  const int count = ::epoll_pwait(fd, events, room, 0, nullptr);
  current_system()->on_wait(count, milliseconds);
  return count;
}

SealedSystem::SealedSystem(OnDial on_dial) : on_dial_(std::move(on_dial)) {
  current_system() = this;
}

SealedSystem::~SealedSystem() { current_system() = nullptr; }

Loop& SealedSystem::loop() {
  static Loop shared;
  return shared;
}

void SealedSystem::settle() {
  turns_ = 0;
  loop().run();
}

Duration SealedSystem::skip(Duration most) {
  const Duration span = std::min(most, next_timer_);
  now_ += span;
  return span;
}

void SealedSystem::on_wait(int events, int milliseconds) {
  require(++turns_ < 10'000, "the loop does not spin");
  if (events == 0 && milliseconds != 0) {
    next_timer_ = milliseconds < 0 ? never : milliseconds * 1ms;
    loop().stop();
  }
}

bool SealedSystem::dial(int fd) {
  auto [near, far] = socket_pair();
  return on_dial_(std::move(far)) && ::dup2(near.get(), fd) == fd;
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0,
          "descriptors are left");
  set_option(ends[0], SOL_SOCKET, SO_SNDBUF, 8 << 10);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace rouse::fuzz
