#include "activator/drivers/local/local_port.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <random>
#include <set>
#include <stdexcept>
#include <system_error>

#include "activator/drivers/local/machine_mark.h"
#include "activator/probe/tcp_probe.h"
#include "base/descriptor.h"

namespace rouse::activator {
namespace {

std::set<uint16_t>& ports_given_out() {
  static std::set<uint16_t> ports;
  return ports;
}

std::multiset<uint16_t>& reserved_ports() {
  static std::multiset<uint16_t> ports;
  return ports;
}

struct PortRange {
  int first = 0;
  int last = 0;
};

// In order of preference. Few servers have a port of their own above the kernel's range, and many
// have one below 10,000. Kubernetes' node ports, from 30,000, are taken without being bound.
std::array<PortRange, 3> ranges_for_backends() {
  PortRange ephemeral;
  if (!(std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> ephemeral.first >>
        ephemeral.last)) {
    ephemeral = {.first = 32768, .last = 60999};
  }
  return {{{.first = ephemeral.last + 1, .last = 65535},
           {.first = 10081, .last = std::min(ephemeral.first, 30000) - 1},
           ephemeral}};
}

// On every address of both families, and without SO_REUSEADDR, which a backend may not set.
bool can_bind(uint16_t port) {
  Descriptor socket(::socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SocketAddress any{.port = port};
  if (socket) {
    const int off = 0;
    ::setsockopt(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof(off));
  } else {  // A kernel without IPv6.
    socket = Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    any.ip = Ip(in_addr{});
  }
  if (!socket) {
    throw std::system_error(errno, std::generic_category(), "cannot find a free port");
  }
  NativeAddress native = any.native();
  return ::bind(socket.get(), native.get(), native.size) == 0;
}

// The mark comes before the look for another's, so two that race cannot both have the port.
bool claim_port(uint16_t port) {
  if (ports_given_out().contains(port) || reserved_ports().contains(port) || !can_bind(port)) {
    return false;
  }
  set_mark(port);
  if (another_process_has(port)) {
    clear_mark(port);
    return false;
  }
  return true;
}

// From a random one on, so that a port is seldom used again while its last user is remembered.
uint16_t claim_free_port() {
  static std::minstd_rand random(std::random_device{}());
  for (const auto [first, last] : ranges_for_backends()) {
    const int count = last - first + 1;
    const int start = std::uniform_int_distribution(0, std::max(count - 1, 0))(random);
    for (int step = 0; step < count; ++step) {
      if (const auto port = static_cast<uint16_t>(first + (start + step) % count);
          claim_port(port)) {
        return port;
      }
    }
  }
  throw std::runtime_error("cannot find a free port: all are in use");
}

}  // namespace

LocalPort::LocalPort(std::optional<uint16_t> fixed) : number_(fixed ? *fixed : claim_free_port()) {
  if (fixed) {
    // Its answers would be taken for the backend's.
    for (const SocketAddress& address : addresses()) {
      if (TcpProbe(address).result() == 0) {
        throw std::runtime_error(fmt::format("port {} is in use: something else listens on {}",
                                             number_, address.text()));
      }
    }
    set_mark(number_);
  }
  ports_given_out().insert(number_);
}

LocalPort::LocalPort(Taken taken) : number_(taken.number) {
  set_mark(number_);
  ports_given_out().insert(number_);
}

bool LocalPort::is_given_out(uint16_t number) { return ports_given_out().contains(number); }

LocalPort::~LocalPort() {
  ports_given_out().erase(number_);
  clear_mark(number_);
}

std::vector<SocketAddress> LocalPort::addresses() const {
  return {{.ip = Ip::loopback_v4(), .port = number_}, {.ip = Ip::loopback_v6(), .port = number_}};
}

ReservedPort::ReservedPort(uint16_t number) : number_(number) { reserved_ports().insert(number_); }

ReservedPort::~ReservedPort() { reserved_ports().erase(reserved_ports().find(number_)); }

}  // namespace rouse::activator
