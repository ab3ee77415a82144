#include "base/net/address.h"

#include <arpa/inet.h>
#include <fmt/compile.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/text/text.h"

namespace rouse {
namespace {

constexpr std::array<uint8_t, 12> v4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
constexpr unsigned v4_prefix_bits = 96;

bool is_host_name(std::string_view host) {
  return std::ranges::all_of(
      host, [](char c) { return is_alphanumeric(c) || c == '-' || c == '.' || c == '_'; });
}

class UnixPathTable {
 public:
  using Entry = std::pair<std::string, std::optional<uid_t>>;

  static UnixPathTable& shared() {
    // Never destroyed, since a thread may still use an address while the process exits.
    static UnixPathTable& table = *new UnixPathTable;  // NOLINT(*-avoid-non-const-global-variables)
    return table;
  }

  uint32_t intern(Entry entry) {
    const std::scoped_lock lock(mutex_);
    const auto [place, added] =
        ids_.try_emplace(std::move(entry), static_cast<uint32_t>(entries_.size()));
    if (added) {
      entries_.push_back(&place->first);
    }
    return place->second;
  }

  const Entry& at(uint32_t id) {
    const std::scoped_lock lock(mutex_);
    return *entries_.at(id);
  }

 private:
  UnixPathTable() { intern({}); }

  std::mutex mutex_;
  std::map<Entry, uint32_t> ids_;
  std::vector<const Entry*> entries_;
};

}  // namespace

Ip::Ip(const in6_addr& address) { std::memcpy(bytes_.data(), &address, sizeof(address)); }

Ip::Ip(const in_addr& address) {
  std::ranges::copy(v4_prefix, bytes_.begin());
  std::memcpy(&bytes_[v4_prefix.size()], &address, sizeof(address));
}

std::optional<Ip> Ip::parse(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return std::nullopt;
  }
  const std::string terminated(text);
  if (in_addr v4{}; inet_pton(AF_INET, terminated.c_str(), &v4) == 1) {
    return Ip(v4);
  }
  if (in6_addr v6{}; inet_pton(AF_INET6, terminated.c_str(), &v6) == 1) {
    return Ip(v6);
  }
  return std::nullopt;
}

bool Ip::is_v4() const { return std::equal(v4_prefix.begin(), v4_prefix.end(), bytes_.begin()); }

bool Ip::is_loopback() const {
  return is_v4() ? bytes_[v4_prefix.size()] == IN_LOOPBACKNET : *this == loopback_v6();
}

bool Ip::is_unspecified() const { return *this == Ip() || *this == Ip(in_addr{}); }

std::string Ip::text() const {
  if (is_v4()) {  // Each new connection comes here, and inet_ntop() would call sprintf().
    return fmt::format(FMT_COMPILE("{}.{}.{}.{}"), bytes_[12], bytes_[13], bytes_[14], bytes_[15]);
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(AF_INET6, bytes_.data(), text.data(), text.size());
}

std::optional<Cidr> Cidr::parse(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view address = text.substr(0, slash);
  const auto base = Ip::parse(address);
  const unsigned implied = address.find(':') == std::string_view::npos ? v4_prefix_bits : 0;
  const auto bits = slash == std::string_view::npos
                        ? 128 - implied
                        : parse_number<unsigned>(text.substr(slash + 1));
  if (!base || !bits || *bits > 128 - implied) {
    return std::nullopt;
  }
  Cidr range;
  range.base_ = *base;
  range.bits_ = implied + *bits;
  return range;
}

bool Cidr::contains(const Ip& ip) const {
  const unsigned whole = bits_ / 8;
  const unsigned rest = bits_ % 8;
  return std::memcmp(ip.bytes().data(), base_.bytes().data(), whole) == 0 &&
         (rest == 0 || (ip.bytes()[whole] ^ base_.bytes()[whole]) >> (8 - rest) == 0);
}

std::string Cidr::text() const {
  if (base_.is_v4() && bits_ < v4_prefix_bits) {
    return fmt::format("::ffff:{}/{}", base_.text(), bits_);
  }
  return fmt::format("{}/{}", base_.text(), base_.is_v4() ? bits_ - v4_prefix_bits : bits_);
}

UnixPath::UnixPath(std::string_view path, std::optional<uid_t> listener)
    : id_(UnixPathTable::shared().intern({std::string(path), listener})) {}

const std::string& UnixPath::text() const { return UnixPathTable::shared().at(id_).first; }

std::optional<uid_t> UnixPath::listener() const { return UnixPathTable::shared().at(id_).second; }

SocketAddress SocketAddress::from_native(const sockaddr* address) {
  if (address->sa_family == AF_INET) {
    const auto* v4 = reinterpret_cast<const sockaddr_in*>(address);
    return {.ip = Ip(v4->sin_addr), .port = ntohs(v4->sin_port)};
  }
  const auto* v6 = reinterpret_cast<const sockaddr_in6*>(address);
  return {.ip = Ip(v6->sin6_addr), .port = ntohs(v6->sin6_port)};
}

NativeAddress SocketAddress::native() const {
  NativeAddress address;
  const auto store = [&address](const auto& value) {
    std::memcpy(&address.storage, &value, sizeof(value));
    address.size = sizeof(value);
  };
  if (path) {
    sockaddr_un local{.sun_family = AF_UNIX};
    static_assert(sizeof(local.sun_path) == UnixPath::longest + 1);
    path.text().copy(local.sun_path, UnixPath::longest);
    store(local);
  } else if (ip.is_v4()) {
    sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&v4.sin_addr, &ip.bytes()[v4_prefix.size()], sizeof(v4.sin_addr));
    store(v4);
  } else {
    sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&v6.sin6_addr, ip.bytes().data(), sizeof(v6.sin6_addr));
    store(v6);
  }
  return address;
}

std::string SocketAddress::text() const {
  return (path ? HostPort{.path = path.text()} : HostPort{.host = ip.text(), .port = port}).text();
}

std::optional<HostPort> HostPort::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) {
    return std::nullopt;
  }
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) {
    host = host.substr(1, host.size() - 2);
  }
  const auto port = parse_number<uint16_t>(text.substr(colon + 1));
  if (!port || !(bracketed ? Ip::parse(host).has_value() : is_host_name(host))) {
    return std::nullopt;
  }
  return HostPort{.host = to_lower(host), .port = *port};
}

std::string HostPort::text() const {
  if (!path.empty()) {
    return "unix:" + path;
  }
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace rouse
