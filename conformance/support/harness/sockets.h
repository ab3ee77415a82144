#pragma once

#include <optional>
#include <string>

#include "base/net/address.h"
#include "conformance/support/harness/connection.h"

namespace rouse::conformance {

// Throws if nothing accepts. `from` picks one of the loopback addresses as the client's own.
Connection connect_to(const SocketAddress& address, const std::optional<Ip>& from = {},
                      Duration limit = wait_limit);

[[nodiscard]] bool accepts(const SocketAddress& address);

// A port on 127.0.0.1 behind which the test itself plays the backend, byte by byte.
class ScriptedBackend {
 public:
  enum class Start : uint8_t { listening, refusing };

  explicit ScriptedBackend(Start start = Start::listening);

  void listen(int backlog = 1024);
  Connection accept();
  // True if nobody connects for that long.
  [[nodiscard]] bool undisturbed_for(Duration span) const;

  [[nodiscard]] const SocketAddress& address() const { return address_; }
  // For a service's YAML: `static: {endpoints: ["127.0.0.1:PORT"]}`.
  [[nodiscard]] std::string driver() const;

 private:
  Descriptor socket_;
  SocketAddress address_{.ip = Ip::loopback_v4()};
};

}  // namespace rouse::conformance
