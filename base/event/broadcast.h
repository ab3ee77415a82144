#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <utility>

#include "base/event/loop.h"

namespace rouse {

// Lets any thread have every subscriber called, each by mail on its own thread. A subscriber that
// still has such mail gets no more.
class Broadcast : NonCopyable {
 public:
  // Before any thread sends. The callback must stay valid for as long as its thread reads mail.
  void subscribe(Executor& thread, std::function<void()> callback) {
    subscribers_.emplace_back(thread, std::move(callback));
  }

  void send() {
    for (Subscriber& subscriber : subscribers_) {
      if (!subscriber.has_mail.exchange(true)) {
        subscriber.thread.post([&subscriber] {
          subscriber.has_mail = false;
          subscriber.callback();
        });
      }
    }
  }

 private:
  struct Subscriber {
    Subscriber(Executor& its_thread, std::function<void()> its_callback)
        : thread(its_thread), callback(std::move(its_callback)) {}

    Executor& thread;
    std::function<void()> callback;
    std::atomic<bool> has_mail = false;
  };

  std::deque<Subscriber> subscribers_;
};

}  // namespace rouse
