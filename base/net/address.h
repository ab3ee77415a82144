#pragma once

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rouse {

// An IPv4 or IPv6 address. An IPv4 address is equal to its IPv6-mapped form.
class Ip {
 public:
  using Bytes = std::array<uint8_t, 16>;

  Ip() = default;  // "::", every interface.
  explicit Ip(const in6_addr& address);
  explicit Ip(const in_addr& address);
  static std::optional<Ip> parse(std::string_view text);
  static Ip loopback_v4() { return Ip(in_addr{htonl(INADDR_LOOPBACK)}); }
  static Ip loopback_v6() { return Ip(in6addr_loopback); }

  [[nodiscard]] bool is_v4() const;
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_unspecified() const;
  [[nodiscard]] const Bytes& bytes() const { return bytes_; }
  [[nodiscard]] std::string text() const;
  auto operator<=>(const Ip&) const = default;

 private:
  Bytes bytes_{};
};

// A range of addresses: "10.0.0.0/8", "fd00::/8", or one address alone.
class Cidr {
 public:
  static std::optional<Cidr> parse(std::string_view text);

  [[nodiscard]] const Ip& base() const { return base_; }
  [[nodiscard]] unsigned bits() const { return bits_; }
  [[nodiscard]] bool contains(const Ip& ip) const;
  [[nodiscard]] std::string text() const;
  bool operator==(const Cidr&) const = default;

 private:
  Ip base_;
  unsigned bits_ = 0;  // Of the 128.
};

// The form that system calls take.
struct NativeAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);

  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

// The path of a Unix socket, or none. It is interned for the life of the process, so that an
// address stays a few plain bytes.
class UnixPath {
 public:
  static constexpr size_t longest = 107;  // What sun_path holds.

  UnixPath() = default;
  // With a `listener`, only a socket that a process of that user listens on may be used.
  explicit UnixPath(std::string_view path, std::optional<uid_t> listener = std::nullopt);

  explicit operator bool() const { return id_ != 0; }
  [[nodiscard]] const std::string& text() const;
  [[nodiscard]] std::optional<uid_t> listener() const;
  auto operator<=>(const UnixPath&) const = default;

 private:
  uint32_t id_ = 0;
};

struct SocketAddress {
  Ip ip;
  uint16_t port = 0;
  UnixPath path{};

  // Its `ip` is the loopback address, since its peer is on this machine.
  static SocketAddress at(UnixPath socket) { return {.ip = Ip::loopback_v4(), .path = socket}; }
  static SocketAddress from_native(const sockaddr* address);
  [[nodiscard]] NativeAddress native() const;
  // "127.0.0.1:80", "[::1]:80" or "unix:/run/app.sock".
  [[nodiscard]] std::string text() const;
  auto operator<=>(const SocketAddress&) const = default;
};

// An address as people write it: "HOST:PORT", "[V6]:PORT", or ":PORT" for every interface.
struct HostPort {
  std::string host;  // A name, an IP without brackets, or empty.
  uint16_t port = 0;
  std::string path{};  // In place of both, for a backend at "unix:PATH". parse() never sets it.

  static std::optional<HostPort> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
  auto operator<=>(const HostPort&) const = default;
};

}  // namespace rouse
