#include "app/listeners.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/net/listen.h"
#include "config/model/config.h"

namespace rouse::app {
namespace {

std::string_view scheme_of(const config::Listener& listener) {
  if (listener.tcp) {
    return "tcp";
  }
  return listener.tls ? "https" : "http";
}

// "Every interface" is spelt in two ways.
bool same_place(const SocketAddress& a, const SocketAddress& b) {
  return a.port == b.port && (a.ip == b.ip || (a.ip.is_unspecified() && b.ip.is_unspecified()));
}

}  // namespace

Listeners::Listeners(const Setup& setup, size_t workers, const Listeners& earlier)
    : workers_(workers), activated_(earlier.activated_) {
  for (const config::Listener& settings : setup.settings.config->listeners) {
    const auto fresh = setup.new_addresses.find(settings.address);
    all_.push_back({.settings = settings,
                    .asked = fresh != setup.new_addresses.end()
                                 ? fresh->second
                                 : earlier.address_of(settings.address)});
  }
  std::vector<Listener> departing = earlier.all_;
  take_over(departing);
  for (Listener& listener : all_) {
    if (!listener.sockets.empty()) {
      continue;
    }
    listener.bound = listener.asked;
    listener.sockets = activated_at(listener.asked);
    if (listener.sockets.empty()) {
      bind(listener, workers, departing);
    }
  }
}

Listeners::Listeners(const std::vector<HandedListener>& handed,
                     const std::vector<HandedListener>& activated) {
  const auto take = [](const HandedListener& each) {
    Listener listener{.settings = {.address = {}}, .asked = each.asked, .bound = each.bound};
    for (const int fd : each.sockets) {
      listener.sockets.push_back(std::make_shared<const Descriptor>(fd));
    }
    return listener;
  };
  std::ranges::transform(handed, std::back_inserter(all_), take);
  std::ranges::transform(activated, std::back_inserter(activated_), take);
}

void Listeners::add_to(Handover& handover) const {
  const auto lend = [](const Listener& listener) {
    HandedListener handed{.asked = listener.asked, .bound = listener.bound};
    for (const auto& socket : listener.sockets) {
      handed.sockets.push_back(socket->get());
    }
    return handed;
  };
  std::ranges::transform(all_, std::back_inserter(handover.listeners), lend);
  std::ranges::transform(activated_, std::back_inserter(handover.activated), lend);
}

std::vector<std::shared_ptr<const Descriptor>> Listeners::activated_at(
    const SocketAddress& address) const {
  std::vector<std::shared_ptr<const Descriptor>> sockets;
  for (const Listener& passed : activated_) {
    if (same_place(passed.bound, address)) {
      sockets.push_back(passed.sockets.front());
    }
  }
  return sockets;
}

std::vector<SocketAddress> Listeners::unused_activated() const {
  std::vector<SocketAddress> unused;
  for (const Listener& passed : activated_) {
    if (std::ranges::none_of(all_, [&passed](const Listener& each) {
          return same_place(each.bound, passed.bound);
        })) {
      unused.push_back(passed.bound);
    }
  }
  return unused;
}

const SocketAddress& Listeners::address_of(const HostPort& address) const {
  return std::ranges::find(all_, address,
                           [](const Listener& each) { return each.settings.address; })
      ->asked;
}

// Several may have asked for port 0, so those that have not changed choose first.
void Listeners::take_over(std::vector<Listener>& earlier) {
  for (const bool unchanged_only : {true, false}) {
    for (Listener& listener : all_) {
      const auto match = std::ranges::find_if(earlier, [&](const Listener& old) {
        return unchanged_only ? old.settings == listener.settings
                              : old.asked == listener.asked || old.bound == listener.asked;
      });
      if (listener.sockets.empty() && match != earlier.end()) {
        listener.bound = match->bound;
        listener.sockets = std::move(match->sockets);
        earlier.erase(match);
      }
    }
  }
}

void Listeners::bind(Listener& listener, size_t workers, const std::vector<Listener>& departing) {
  // As when 127.0.0.1:8080 becomes :8080.
  std::vector<int> in_the_way;
  for (const Listener& old : departing) {
    if (old.bound.port == listener.asked.port &&
        (old.bound.ip.is_unspecified() || listener.asked.ip.is_unspecified())) {
      for (const auto& socket : old.sockets) {
        in_the_way.push_back(socket->get());
      }
    }
  }
  auto [address, sockets] = listen_on(listener.asked, workers, in_the_way);
  listener.bound = address;
  for (Descriptor& socket : sockets) {
    listener.sockets.push_back(std::make_shared<const Descriptor>(std::move(socket)));
  }
}

std::vector<proxy::ListenSocket> Listeners::listen_sockets(size_t worker,
                                                           const certs::Keyring& keyring) const {
  std::vector<proxy::ListenSocket> listen_sockets;
  listen_sockets.reserve(all_.size());
  // Closing an inherited socket would reset the connections in its queue, and one bound before the
  // upgrade is certain might be given some. So workers share sockets, or take several.
  for (size_t number = 0; const Listener& listener : all_) {
    const size_t count = listener.sockets.size();
    for (size_t place = worker % count; place < count; place += workers_) {
      listen_sockets.push_back({.socket = listener.sockets[place],
                                .settings = listener.settings,
                                .tls = keyring.listener(number)});
    }
    ++number;
  }
  return listen_sockets;
}

std::optional<uint16_t> Listeners::https_port() const {
  const auto first = std::ranges::find_if(
      all_, [](const Listener& each) { return each.settings.tls.has_value(); });
  return first == all_.end() ? std::nullopt : std::optional(first->bound.port);
}

std::vector<std::string> Listeners::urls() const {
  std::vector<std::string> urls;
  urls.reserve(all_.size());
  for (const Listener& listener : all_) {
    urls.push_back(fmt::format("{}://{}", scheme_of(listener.settings), listener.bound.text()));
  }
  return urls;
}

}  // namespace rouse::app
