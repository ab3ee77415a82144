#include "base/net/resolver.h"

#include <fmt/core.h>
#include <netdb.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

namespace rouse {
namespace {

constexpr addrinfo tcp_addresses{.ai_socktype = SOCK_STREAM};

std::optional<SocketAddress> literal(const HostPort& address) {
  if (!address.path.empty()) {
    return SocketAddress::at(UnixPath(address.path));
  }
  const auto ip = address.host.empty() ? Ip() : Ip::parse(address.host);
  return ip ? std::optional<SocketAddress>({.ip = *ip, .port = address.port}) : std::nullopt;
}

std::vector<SocketAddress> addresses_in(const addrinfo* first, uint16_t port) {
  std::vector<SocketAddress> found;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    found.push_back({.ip = SocketAddress::from_native(entry->ai_addr).ip, .port = port});
  }
  // A fixed order, so that a server which rotates its records does not look like a change.
  std::ranges::sort(found, {}, [](const auto& one) { return std::pair(!one.ip.is_v4(), one.ip); });
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::string cannot_resolve(const HostPort& address, std::string_view cause) {
  return fmt::format("cannot resolve {}: {}", address.text(), cause);
}

}  // namespace

std::vector<SocketAddress> resolve_now(const HostPort& address) {
  if (const auto known = literal(address)) {
    return {*known};
  }
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(address.host.c_str(), nullptr, &tcp_addresses, &first)) {
    throw std::runtime_error(cannot_resolve(address, ::gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, ::freeaddrinfo);
  return addresses_in(first, address.port);
}

Lookup::Lookup(Loop& loop, HostPort address, std::function<void(Answer)> callback)
    : address_(std::move(address)),
      callback_(std::move(callback)),
      unasked_(loop, [this] { finish(refusal_, nullptr); }) {
  if (literal(address_)) {
    unasked_.start_soon();
    return;
  }
  const auto on_answer = [](uv_getaddrinfo_t* finished, int status, addrinfo* first) {
    const std::unique_ptr<uv_getaddrinfo_t> owned(finished);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> list(first, uv_freeaddrinfo);
    if (auto* self = static_cast<Lookup*>(finished->data)) {
      self->request_ = nullptr;
      self->finish(status, first);
    }
  };
  auto request = std::make_unique<uv_getaddrinfo_t>();
  request->data = this;
  refusal_ = uv_getaddrinfo(loop.uv(), request.get(), on_answer, address_.host.c_str(), nullptr,
                            &tcp_addresses);
  if (refusal_ == 0) {
    request_ = request.release();
  } else {
    unasked_.start_soon();
  }
}

Lookup::~Lookup() {
  if (request_ != nullptr) {
    request_->data = nullptr;
    uv_cancel(reinterpret_cast<uv_req_t*>(request_));
  }
}

void Lookup::finish(int status, const addrinfo* first) {
  Answer answer;
  if (const auto known = literal(address_)) {
    answer.addresses = {*known};
  } else if (status == 0) {
    answer.addresses = addresses_in(first, address_.port);
  } else {
    answer.error = cannot_resolve(address_, uv_strerror(status));
  }
  std::exchange(callback_, nullptr)(std::move(answer));
}

}  // namespace rouse
