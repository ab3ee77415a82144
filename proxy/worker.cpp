#include "proxy/worker.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace rouse::proxy {

Worker::Worker(const certs::Keyring& keyring, ConnectionQuotas& quota, AccessLog& access_log)
    : quota_(quota), context_(loop_, keyring, access_log, quota.backends) {}

void Worker::configure(std::shared_ptr<const config::Config> config,
                       std::vector<ListenSocket> listen_sockets) {
  next_update_ = {.config = std::move(config), .listen_sockets = std::move(listen_sockets)};
}

void Worker::set_router(Router router) {
  auto task = [this, next = std::move(router), update = std::exchange(next_update_, {})]() mutable {
    context_.set_router(std::move(next));
    if (update.config) {
      apply(std::move(update));
    }
  };
  if (thread_.joinable()) {
    loop_.post(std::move(task));
  } else {
    task();
  }
}

void Worker::apply(Update update) {
  context_.set_header_bytes(update.config->limits.header_bytes);
  timeouts_ = update.config->timeouts;
  servers_.for_each([&](Server& server) {
    if (server.socket() == nullptr) {
      return;
    }
    const auto listen_socket =
        std::ranges::find(update.listen_sockets, server.socket(),
                          [](const ListenSocket& each) { return each.socket.get(); });
    if (listen_socket == update.listen_sockets.end()) {
      server.accept_backlog();
      retire(server);
    } else if (server.renew(*listen_socket)) {
      server.configure(update.config);
      update.listen_sockets.erase(listen_socket);
    } else {
      retire(server);
    }
  });
  for (ListenSocket& listen_socket : update.listen_sockets) {
    servers_.add(loop_, update.config, std::move(listen_socket), quota_.clients, context_)
        .when_crowded(quota_.on_crowded);
  }
}

void Worker::retire(Server& server) {
  server.drain([this, &server] {
    servers_.retire(server);
    tell_if_drained();
  });
}

void Worker::tell_if_drained() {
  if (on_drained_ && servers_.empty()) {
    std::exchange(on_drained_, nullptr)();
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

void Worker::make_room() {
  loop_.post([this] {
    if (!turnovers_.allows(loop_.now())) {
      return;
    }
    context_.shed_slow_clients(timeouts_);
    servers_.for_each([](Server& server) {
      if (server.socket() != nullptr) {
        server.connections().turn_over();
      }
    });
  });
}

void Worker::drain(std::function<void()> on_drained) {
  loop_.post([this, on_drained = std::move(on_drained)] {
    servers_.for_each([this](Server& server) {
      if (server.socket() != nullptr) {
        server.accept_backlog();
        retire(server);
      }
    });
    on_drained_ = on_drained;
    tell_if_drained();
    context_.dismiss_quiet();
  });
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
