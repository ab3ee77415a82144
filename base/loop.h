#pragma once

#include <uv.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/clock.h"

namespace rouse {

// A thread as others see it: it has a clock, and takes work from any thread, in order.
class Executor : public Clock {
 public:
  virtual void post(std::function<void()> task) = 0;
};

// libuv frees a handle on a later turn of the loop, so its memory must outlive its owner.
struct CloseHandle {
  template <typename Handle>
  void operator()(Handle* handle) const {
    uv_close(reinterpret_cast<uv_handle_t*>(handle),
             [](uv_handle_t* closed) { delete reinterpret_cast<Handle*>(closed); });
  }
};

// Owns an initialised libuv handle, which gets no callback once this is destroyed.
template <typename Handle>
using UvHandle = std::unique_ptr<Handle, CloseHandle>;

// Throws std::system_error for a negative libuv status.
void check_uv(int status, const char* what);

// One libuv event loop. Everything that uses it must be destroyed before it is.
class Loop final : public Executor {
 public:
  Loop();
  ~Loop() override;

  // Until stop().
  void run();
  void stop() { uv_stop(&loop_); }
  void post(std::function<void()> task) override;
  using Clock::run_due_timers;

  uv_loop_t* uv() { return &loop_; }

  // `open(uv_timer_init, this)`: a new handle whose `data` is `owner`.
  template <typename Handle, typename... Params, typename... Args>
  UvHandle<Handle> open(int (*init)(uv_loop_t*, Handle*, Params...), void* owner, Args... args) {
    auto handle = std::make_unique<Handle>();
    check_uv(init(&loop_, handle.get(), args...), "event loop");
    handle->data = owner;
    return UvHandle<Handle>(handle.release());
  }

 private:
  void before_waiting();
  void run_posted();

  uv_loop_t loop_{};
  UvHandle<uv_prepare_t> prepare_;
  UvHandle<uv_timer_t> alarm_;
  UvHandle<uv_async_t> doorbell_;
  std::mutex mailbox_mutex_;
  std::vector<std::function<void()>> mailbox_;
};

}  // namespace rouse
