#pragma once

#include <sys/epoll.h>
#include <sys/socket.h>

#include <functional>
#include <utility>

#include "base/descriptor.h"
#include "base/loop.h"

// The linker puts this between rouse and three calls of the system, so that the real loop and the
// real Socket run on a clock that an input controls, and can reach nothing outside the program.
namespace rouse::fuzz {

class SealedSystem : Pinned {
 public:
  // Is given the far end of each connection that rouse makes. False refuses it.
  using OnDial = std::function<bool(Descriptor)>;

  explicit SealedSystem(OnDial on_dial);
  ~SealedSystem();

  [[nodiscard]] static Loop& loop();
  // Runs the loop until it would wait.
  void settle();
  // Moves the clock to the next timer, or as far as `most`, and tells how far that was.
  Duration skip(Duration most);
  [[nodiscard]] bool has_timers() const { return next_timer_ != never; }

  // For the calls.
  [[nodiscard]] Instant now() const { return now_; }
  void on_wait(int events, int milliseconds);
  bool dial(int fd);

 private:
  OnDial on_dial_;
  Instant now_{24h};
  Duration next_timer_ = never;
  size_t turns_ = 0;
};

// What the linker calls instead.
Instant wrapped_now() asm("__wrap__ZNSt6chrono3_V212steady_clock3nowEv");
int wrapped_connect(int fd, const sockaddr* address, socklen_t size) asm("__wrap_connect");
int wrapped_wait(int fd, epoll_event* events, int room, int milliseconds) asm("__wrap_epoll_wait");

// Both ends of a connection whose buffers are soon full.
std::pair<Descriptor, Descriptor> socket_pair();

}  // namespace rouse::fuzz
