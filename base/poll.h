#pragma once

#include <functional>
#include <utility>

#include "base/loop.h"

namespace rouse {

// Reports for as long as a descriptor is ready. Destroy it before the descriptor is closed.
class Poll : Pinned {
 public:
  // Beside UV_READABLE, UV_WRITABLE and UV_DISCONNECT. It ends the watch.
  static constexpr int failed = 1 << 8;

  Poll(Loop& loop, int fd, std::function<void(int events)> callback)
      : handle_(loop.open(uv_poll_init, this, fd)), callback_(std::move(callback)) {}

  // Costs a system call only if `events` differ from those being watched.
  void watch(int events) {
    if (std::exchange(events_, events) != events) {
      uv_poll_start(handle_.get(), events, [](uv_poll_t* handle, int status, int ready) {
        auto& self = *static_cast<Poll*>(handle->data);
        if (status < 0) {
          ready = std::exchange(self.events_, 0) | failed;
        }
        self.callback_(ready);
      });
    }
  }

 private:
  UvHandle<uv_poll_t> handle_;
  std::function<void(int)> callback_;
  int events_ = 0;
};

}  // namespace rouse
