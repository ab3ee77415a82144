#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "base/event/loop.h"

namespace rouse {

// Reports for as long as a descriptor is ready, and leaves it blocking if it is. Destroy it before
// the descriptor is closed.
//
// It is on the loop's own epoll set, since libuv's handle takes six system calls for what takes
// two.
class Poll : NonCopyable {
 public:
  // Beside UV_READABLE, UV_WRITABLE, UV_DISCONNECT and UV_PRIORITIZED. It ends the watch.
  static constexpr int failed = 1 << 8;

  Poll(Loop& loop, int fd, std::function<void(int events)> callback)
      : loop_(loop), callback_(std::move(callback)), fd_(fd) {}
  ~Poll() { stop(); }

  // Costs a system call only if `events` differ from those being watched. If the kernel has no room
  // for the watch, the loop goes on asking for it.
  void watch(int events) {
    if (events != events_) {
      change_to(events);
    }
  }
  [[nodiscard]] bool refused() const { return events_ != in_kernel_; }

 private:
  friend class Loop;

  void change_to(int events);
  void tell_kernel();
  void stop() noexcept;
  void report(uint32_t flags);

  Loop& loop_;
  std::function<void(int)> callback_;
  int fd_;
  int events_ = 0;
  int in_kernel_ = 0;
};

}  // namespace rouse
