#include "proxy/worker.h"

#include <pthread.h>

#include <utility>

#include "config/model/config.h"

namespace rouse::proxy {

Worker::Worker(SharedState& shared, const certs::Keyring& keyring, AccessLog& access_log)
    : context_(loop_, shared, keyring, access_log), listeners_(loop_, shared, context_) {}

void Worker::configure(std::shared_ptr<const config::Config> config,
                       std::vector<ListenSocket> listen_sockets) {
  next_update_ = {.config = std::move(config), .listen_sockets = std::move(listen_sockets)};
}

void Worker::set_router(Router router) {
  auto task = [this, next = std::move(router), update = std::exchange(next_update_, {})]() mutable {
    context_.set_router(std::move(next));
    if (update.config) {
      context_.configure(*update.config);
      listeners_.configure(update.config, std::move(update.listen_sockets));
    }
  };
  if (thread_.joinable()) {
    loop_.post(std::move(task));
  } else {
    task();
  }
}

void Worker::start() {
  thread_ = std::thread([this] {
    pthread_setname_np(pthread_self(), "worker");
    loop_.run();
    context_.expire_all();
    loop_.run_due_timers();  // Sends the last answers.
    context_.expire_all();
  });
}

void Worker::drain(std::function<void()> on_drained) {
  loop_.post([this, on_drained = std::move(on_drained)] {
    listeners_.drain(on_drained);
    context_.dismiss_idle();
  });
}

void Worker::make_way(std::function<void()> on_drained) {
  loop_.post(
      [this, on_drained = std::move(on_drained)] { listeners_.drain(on_drained, Drain::reload); });
}

void Worker::count_unrouted(std::function<void(const activator::RequestTally&)> callback) {
  loop_.post([this, callback = std::move(callback)] { callback(context_.unrouted()); });
}

void Worker::stop() {
  if (thread_.joinable()) {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
  }
}

}  // namespace rouse::proxy
