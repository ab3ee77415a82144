#pragma once

#include <sys/epoll.h>
#include <uv.h>

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/descriptor.h"
#include "base/event/clock.h"
#include "base/event/heap_trimmer.h"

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

class Poll;

// One event loop. It waits on an epoll set with its Polls and libuv's own set in it, and runs libuv
// for mail, signals, children and its thread pool. Everything that uses it must go before it does.
//
// A timer fires only once the input that came before its deadline has been read. Otherwise a loop
// that was stopped or starved would blame its peers for the silence.
class Loop final : public Executor {
 public:
  // A worker's callbacks are all short, so its time also stands still for the timers of one turn.
  // And after a stall its overdue timers get a moment more: the answer to what was waiting, such as
  // the next step of a handshake, takes a round trip.
  enum class Role : bool { control, worker };

  explicit Loop(Role role = Role::control);
  ~Loop() override;

  // Until stop().
  void run();
  void stop() { stopping_ = true; }
  void post(std::function<void()> task) override;
  // It stands still while one descriptor's event is handled, which may begin many requests.
  [[nodiscard]] Instant now() const override;
  using Clock::run_due_timers;
  // Those that were started soon, which otherwise wait for the end of the turn.
  void run_deferred() { run_timers_due_by({}); }

  // It comes outside all other callbacks, and so may end anything.
  void after_each_event(std::function<void()> callback) { after_event_ = std::move(callback); }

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
  friend class Poll;

  // Rounds of waits that together give every ready descriptor a turn.
  struct Sweep {
    Instant began;
    size_t events_left = 0;
  };

  void run_timers();
  [[nodiscard]] int milliseconds_to_wait(Instant time) const;
  [[nodiscard]] size_t memory_in_use() const;
  void take_events();
  void note_batch(Instant began, size_t count, bool full);
  void watch_again();
  void forget(const Poll& poll);
  void run_posted();

  Role role_;
  Descriptor epoll_;
  std::span<epoll_event> unreported_;
  size_t watched_ = 1;  // libuv's set is one.
  Sweep sweep_;
  Instant input_read_until_;
  Instant grace_ends_;
  std::function<void()> after_event_ = [] {};
  std::vector<Poll*> unwatched_;  // The kernel had no room for them.
  Timer watch_timer_{*this, [this] { watch_again(); }};
  HeapTrimmer heap_trimmer_;
  bool stopping_ = false;
  uv_loop_t loop_{};
  UvHandle<uv_async_t> doorbell_;
  std::mutex mailbox_mutex_;
  std::vector<std::function<void()>> mailbox_;
};

}  // namespace rouse
