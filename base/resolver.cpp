#include "base/resolver.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

namespace rouse {

std::vector<SocketAddress> resolve_now(const HostPort& address) {
  if (const auto ip = address.host.empty() ? Ip() : Ip::parse(address.host)) {
    return {{.ip = *ip, .port = address.port}};
  }
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(address.host.c_str(), nullptr, &hints, &first)) {
    throw std::runtime_error(
        fmt::format("cannot resolve {}: {}", address.text(), ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    found.push_back({.ip = SocketAddress::from_native(entry->ai_addr).ip, .port = address.port});
  }
  // A fixed order, so that a server which rotates its records does not look like a change.
  std::ranges::sort(found, {}, [](const auto& one) { return std::pair(!one.ip.is_v4(), one.ip); });
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

Lookup::Lookup(Loop& loop, HostPort address, std::function<void(Answer)> callback)
    : job_(
          loop,
          [name = std::move(address)]() -> Answer {
            try {
              return {.addresses = resolve_now(name)};
            } catch (const std::runtime_error& error) {
              return {.error = error.what()};
            }
          },
          std::move(callback)) {}

}  // namespace rouse
