#include "proxy/worker.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

namespace rouse::proxy {

Worker::Worker(const certs::Keyring& keyring, Places& places, AccessLog& access_log)
    : places_(places), forwarder_(loop_, keyring, access_log, places.backends) {}

void Worker::configure(std::shared_ptr<const config::Config> config,
                       std::vector<Entrance> entrances) {
  next_orders_ = {.config = std::move(config), .entrances = std::move(entrances)};
}

void Worker::set_router(Router router) {
  auto task = [this, next = std::move(router), orders = std::exchange(next_orders_, {})]() mutable {
    forwarder_.set_router(std::move(next));
    if (orders.config) {
      follow(std::move(orders));
    }
  };
  if (thread_.joinable()) {
    loop_.post(std::move(task));
  } else {
    task();
  }
}

void Worker::follow(Orders orders) {
  forwarder_.set_header_bytes(orders.config->limits.header_bytes);
  timeouts_ = orders.config->timeouts;
  servers_.for_each([&](Server& server) {
    if (server.socket() == nullptr) {
      return;
    }
    const auto entrance = std::ranges::find(orders.entrances, server.socket(),
                                            [](const Entrance& each) { return each.socket.get(); });
    if (entrance == orders.entrances.end()) {
      server.accept_backlog();
      retire(server);
    } else if (server.renew(*entrance)) {
      server.configure(orders.config);
      orders.entrances.erase(entrance);
    } else {
      retire(server);
    }
  });
  for (Entrance& entrance : orders.entrances) {
    servers_.add(loop_, orders.config, std::move(entrance), places_.clients, forwarder_)
        .when_crowded(places_.on_crowded);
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
    forwarder_.expire_all();
    loop_.run_due_timers();  // Sends the last answers.
    forwarder_.expire_all();
  });
}

void Worker::make_room() {
  loop_.post([this] {
    if (!turnovers_.allows(loop_.now())) {
      return;
    }
    forwarder_.shed_dawdlers(timeouts_);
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
    forwarder_.dismiss_quiet();
  });
}

void Worker::count_unrouted(std::function<void(const activator::RequestTally&)> callback) {
  loop_.post([this, callback = std::move(callback)] { callback(forwarder_.unrouted()); });
}

void Worker::stop() {
  if (thread_.joinable()) {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
  }
}

}  // namespace rouse::proxy
