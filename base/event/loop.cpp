#include "base/event/loop.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>
#include <system_error>

#include "base/event/poll.h"
#include "base/memory/block_pool.h"
#include "base/memory/heap.h"

namespace rouse {
namespace {

constexpr Duration stall_grace = 500ms;

// It belongs to the thread, since another may ask a loop for the time.
struct EventTime {
  bool in_event = false;
  std::optional<Instant> first_read;
};

EventTime& event_time() {
  static constinit thread_local EventTime time;
  return time;
}

}  // namespace

void check_uv(int status, const char* what) {
  if (status < 0) {
    throw std::system_error(-status, std::generic_category(), what);
  }
}

Loop::Loop(Role role)
    : role_(role), epoll_(::epoll_create1(EPOLL_CLOEXEC)), heap_trimmer_(*this, return_freed_heap) {
  check_uv(epoll_ ? uv_loop_init(&loop_) : -errno, "event loop");
  doorbell_ = open(uv_async_init, this,
                   [](uv_async_t* handle) { static_cast<Loop*>(handle->data)->run_posted(); });
  epoll_event interest{.events = EPOLLIN, .data = {.ptr = this}};
  if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, uv_backend_fd(&loop_), &interest) < 0) {
    check_uv(-errno, "event loop");
  }
  // libuv watches its own descriptors only once it runs, and aborts if there is no room by then.
  uv_run(&loop_, UV_RUN_NOWAIT);
}

Loop::~Loop() {
  mailbox_.clear();
  doorbell_.reset();
  // Children that were left running have no other owner.
  uv_walk(
      &loop_,
      [](uv_handle_t* handle, void* /*argument*/) {
        if (handle->type == UV_PROCESS && uv_is_closing(handle) == 0) {
          CloseHandle()(reinterpret_cast<uv_process_t*>(handle));
        }
      },
      nullptr);
  uv_run(&loop_, UV_RUN_DEFAULT);
  uv_loop_close(&loop_);
}

void Loop::run() {
  while (!stopping_) {
    // A turn's use is at its highest before the timers have sent its output, and lowest after.
    heap_trimmer_.note_use(memory_in_use());
    run_timers();
    heap_trimmer_.note_use(memory_in_use());
    // It has handles to close, or descriptors to add to its set.
    if (uv_backend_timeout(&loop_) == 0) {
      uv_run(&loop_, UV_RUN_NOWAIT);
    }
    take_events();
  }
  stopping_ = false;
}

void Loop::post(std::function<void()> task) {
  // The bell is rung under the lock, since the task may lead to the end of this loop.
  const std::scoped_lock lock(mailbox_mutex_);
  mailbox_.push_back(std::move(task));
  uv_async_send(doorbell_.get());
}

Instant Loop::now() const {
  EventTime& time = event_time();
  if (!time.in_event || !time.first_read) {
    time.first_read = Clock::now();
  }
  return *time.first_read;
}

void Loop::run_timers() {
  const Instant time = input_read_until_;
  if (role_ == Role::worker && next_deadline() < time - stall_grace &&
      next_deadline() > grace_ends_) {
    grace_ends_ = time + stall_grace;
    postpone_timers_due_by(time, grace_ends_);
  }
  event_time() = {.in_event = role_ == Role::worker};
  run_timers_due_by(time);
  event_time() = {};
}

int Loop::milliseconds_to_wait(Instant time) const {
  if (stopping_ || uv_backend_timeout(&loop_) == 0) {
    return 0;
  }
  if (next_timer() == end_of_time) {
    return -1;
  }
  const Duration wait = std::clamp<Duration>(next_timer() - time, 0s, 24h);
  return static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count());
}

// An estimate. What OpenSSL and nghttp2 take for a connection is not in blocks.
size_t Loop::memory_in_use() const {
  constexpr size_t per_connection = size_t{16} << 10;
  return static_cast<size_t>(std::max<std::ptrdiff_t>(block_bytes_in_use(), 0)) +
         (watched_ * per_connection);
}

void Loop::take_events() {
  const Instant began = now();
  const int timeout = milliseconds_to_wait(began);
  std::array<epoll_event, 1024> events;  // NOLINT(*-member-init): the kernel fills it.
  const int count = ::epoll_wait(epoll_.get(), events.data(), events.size(), timeout);
  if (count < 0) {
    return;  // A signal, or the process was stopped and continued.
  }
  unreported_ = std::span(events).first(static_cast<size_t>(count));
  note_batch(count == 0 ? began + timeout * 1ms : began, unreported_.size(),
             unreported_.size() == events.size());
  while (!unreported_.empty()) {
    const epoll_event event = unreported_.front();
    unreported_ = unreported_.subspan(1);
    if (event.data.ptr == this) {
      uv_run(&loop_, UV_RUN_NOWAIT);
    } else if (event.data.ptr != nullptr) {
      event_time() = {.in_event = true};
      static_cast<Poll*>(event.data.ptr)->report(event.events);
      event_time() = {};
    }
    after_event_();
  }
  unreported_ = {};
}

// The kernel hands out ready descriptors in turn, so full batches reach them all in the end.
void Loop::note_batch(Instant began, size_t count, bool full) {
  if (!full || sweep_.events_left == 0) {
    sweep_ = {.began = began, .events_left = full ? watched_ : 0};
  }
  sweep_.events_left -= std::min(count, sweep_.events_left);
  if (sweep_.events_left == 0) {
    input_read_until_ = sweep_.began;
  }
}

void Loop::watch_again() {
  for (Poll* poll : std::exchange(unwatched_, {})) {
    poll->tell_kernel();
  }
}

void Loop::forget(const Poll& poll) {
  for (epoll_event& event : unreported_) {
    if (event.data.ptr == &poll) {
      event.data.ptr = nullptr;
    }
  }
}

void Loop::run_posted() {
  std::vector<std::function<void()>> tasks;
  {
    const std::scoped_lock lock(mailbox_mutex_);
    tasks.swap(mailbox_);
  }
  for (const auto& task : tasks) {
    task();
  }
}

}  // namespace rouse
