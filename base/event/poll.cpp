#include "base/event/poll.h"

#include <sys/epoll.h>

#include <array>
#include <vector>

namespace rouse {
namespace {

constexpr std::array<std::pair<int, uint32_t>, 4> epoll_flags{{{UV_READABLE, EPOLLIN},
                                                               {UV_WRITABLE, EPOLLOUT},
                                                               {UV_DISCONNECT, EPOLLRDHUP},
                                                               {UV_PRIORITIZED, EPOLLPRI}}};

}  // namespace

void Poll::change_to(int events) {
  if (events == 0) {
    stop();
    return;
  }
  if (refused()) {
    std::erase(loop_.unwatched_, this);
  }
  events_ = events;
  tell_kernel();
}

void Poll::tell_kernel() {
  epoll_event interest{.data = {.ptr = this}};
  for (const auto& [event, flag] : epoll_flags) {
    interest.events |= (events_ & event) != 0 ? flag : 0;
  }
  const int operation = in_kernel_ == 0 ? EPOLL_CTL_ADD : EPOLL_CTL_MOD;
  if (::epoll_ctl(loop_.epoll_.get(), operation, fd_, &interest) == 0) {
    loop_.watched_ += std::exchange(in_kernel_, events_) == 0 ? 1U : 0U;
  } else if (refused()) {
    loop_.unwatched_.push_back(this);
    if (!loop_.watch_timer_.running()) {
      loop_.watch_timer_.start(10ms);
    }
  }
}

void Poll::stop() noexcept {
  if (refused()) {
    std::erase(loop_.unwatched_, this);
  }
  events_ = 0;
  if (std::exchange(in_kernel_, 0) != 0) {
    ::epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, fd_, nullptr);
    --loop_.watched_;
    loop_.forget(*this);
  }
}

void Poll::report(uint32_t flags) {
  int ready = 0;
  for (const auto& [event, flag] : epoll_flags) {
    ready |= (flags & flag) != 0 ? event & events_ : 0;
  }
  if ((flags & EPOLLERR) != 0) {
    ready = events_ | failed;
    stop();
  } else if ((flags & EPOLLHUP) != 0 && ready == 0) {
    ready = events_;  // The kernel tells of it unasked, and would go on doing so.
  }
  if (ready != 0) {
    callback_(ready);
  }
}

}  // namespace rouse
