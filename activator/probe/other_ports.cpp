#include "activator/probe/other_ports.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <set>

#include "activator/probe/port_owner.h"

namespace rouse::activator {
namespace {

std::string list_of_ports(const std::set<uint16_t>& all) {
  constexpr size_t most_named = 5;
  std::vector<uint16_t> named(all.begin(), all.end());
  named.resize(std::min(named.size(), most_named));
  return fmt::format(
      "port{} {}{}", all.size() == 1 ? "" : "s", fmt::join(named, ", "),
      all.size() > most_named ? fmt::format(" and {} more", all.size() - most_named) : "");
}

}  // namespace

std::string advice_on_ports(const SocketAddress& given, const std::vector<SocketAddress>& found) {
  std::set<uint16_t> ports;
  std::string elsewhere;
  for (const SocketAddress& address : found) {
    if (address.port != given.port) {
      ports.insert(address.port);
    } else if (address.ip.is_unspecified() || address.ip == Ip::loopback_v4() ||
               address.ip == Ip::loopback_v6()) {
      return {};  // The next probe will find it.
    } else {
      elsewhere = address.text();
    }
  }
  if (!elsewhere.empty()) {
    return fmt::format("the command listens on {}, so have it listen on 127.0.0.1 too", elsewhere);
  }
  if (ports.empty()) {
    return {};
  }
  const std::string mend =
      given.path ? "have it listen on ${SOCKET} instead"
                 : fmt::format("pass it ${{PORT}}, or set process.port to {}",
                               ports.size() == 1 ? std::to_string(*ports.begin()) : "that port");
  return fmt::format("the command listens on {}; if it serves {}, {}", list_of_ports(ports),
                     ports.size() == 1 ? "there" : "on one of them", mend);
}

std::string_view OtherPorts::advice() {
  if (loop_.now() >= next_look_) {
    next_look_ = end_of_time;
    look_.emplace(
        loop_, [supervisor = supervisor_] { return listeners_under(supervisor); },
        [this](const std::vector<SocketAddress>& found) {
          advice_ = advice_on_ports(given_, found);
          next_look_ = loop_.now() + std::clamp<Duration>((loop_.now() - began_) / 4, 200ms, 5s);
        });
  }
  return advice_;
}

}  // namespace rouse::activator
