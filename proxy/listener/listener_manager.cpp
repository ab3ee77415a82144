#include "proxy/listener/listener_manager.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "config/model/config.h"

namespace rouse::proxy {

ListenerManager::ListenerManager(Loop& loop, SharedState& shared, Acceptor& acceptor)
    : loop_(loop), shared_(shared), acceptor_(acceptor), buffers_(shared.buffers), servers_(loop) {
  loop.after_each_event([this] { watch_buffers(); });
  shared.on_buffers_full.subscribe(loop, [this] { shed_heaviest(); });
  shared.on_crowded.subscribe(loop, [this] {
    servers_.for_each([](Server& server) { server.connections().turn_over(Drain::crowding); });
  });
}

void ListenerManager::configure(const std::shared_ptr<const config::Config>& config,
                                std::vector<ListenSocket> sockets) {
  std::map<const Descriptor*, ListenSocket*> unserved;  // There may be thousands of private ports.
  for (ListenSocket& socket : sockets) {
    unserved.emplace(socket.socket.get(), &socket);
  }
  servers_.for_each([&](Server& server) {
    if (server.socket() == nullptr) {
      return;
    }
    const auto kept = unserved.find(server.socket());
    if (kept == unserved.end()) {
      server.accept_backlog();
      // The routes of a private port go soon after it, and a first request would then find none.
      const config::Listener& gone = server.listener();
      retire(server, gone.private_port.empty() && gone.gateway_port.empty() ? Drain::reload
                                                                            : Drain::urgent);
    } else if (server.renew(*kept->second)) {
      server.configure(config);
      unserved.erase(kept);
    } else {
      retire(server, Drain::reload);
    }
  });
  for (const auto& [descriptor, socket] : unserved) {
    servers_
        .add(loop_, config, std::move(*socket), shared_.client_connections, acceptor_, shared_.cuts)
        .when_crowded([this] {
          if (shared_.crowded_alarms.allows(loop_.now())) {
            shared_.on_crowded.send();
          }
        });
  }
}

void ListenerManager::drain(std::function<void()> on_drained, Drain cause) {
  servers_.for_each([this, cause](Server& server) {
    if (server.socket() == nullptr) {
      server.connections().turn_over(cause);
    } else {
      server.accept_backlog();
      retire(server, cause);
    }
  });
  on_drained_ = std::move(on_drained);
  tell_if_drained();
}

void ListenerManager::retire(Server& server, Drain cause) {
  server.drain(cause, [this, &server] {
    servers_.retire(server);
    tell_if_drained();
  });
}

void ListenerManager::tell_if_drained() {
  if (on_drained_ && servers_.empty()) {
    std::exchange(on_drained_, nullptr)();
  }
}

// One turn of the loop can read gigabytes, so this does not wait for its end.
void ListenerManager::watch_buffers() {
  if (buffers_.update()) {
    loop_.run_deferred();  // Much may only be waiting to be sent or freed.
    shed_heaviest();
    shared_.on_buffers_full.send();
  }
}

void ListenerManager::shed_heaviest() {
  const size_t excess = buffers_.excess();
  if (excess == 0) {
    return;
  }
  std::vector<Connection*> connections;
  std::vector<Holding> holdings;
  servers_.for_each([&](Server& server) {
    server.connections().for_each([&](Connection& connection) {
      connections.push_back(&connection);
      holdings.push_back(connection.holding());
    });
  });
  // A buffer takes up to twice what it holds, so half may be enough.
  for (const size_t place : choose_heaviest(holdings, (excess + 1) / 2)) {
    const auto& [client, bytes] = holdings[place];
    shared_.cuts.note(
        Cut::buffer_bytes,
        fmt::format("a connection from {} that held {} KiB", client.text(), bytes >> 10),
        loop_.now());
    connections[place]->shed();
  }
  loop_.run_deferred();
  buffers_.update();
}

}  // namespace rouse::proxy
