#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/net/address.h"
#include "base/non_copyable.h"

// All of this is for the control loop alone.
namespace rouse::activator {

// A port that nothing listens on, and that no rouse gives to another backend while this lives.
class LocalPort : NonCopyable {
 public:
  // The `fixed` port, which must not be given out, or else a free one. That is outside the range
  // from which the kernel serves port 0 and outgoing connections, if there is room, since it stays
  // unbound until the backend has started. Throws std::runtime_error if the port is in use.
  explicit LocalPort(std::optional<uint16_t> fixed);
  // That of a backend which has been taken over from another rouse.
  struct Taken {
    uint16_t number;
  };
  explicit LocalPort(Taken taken);
  ~LocalPort();

  [[nodiscard]] static bool is_given_out(uint16_t number);
  [[nodiscard]] uint16_t number() const { return number_; }
  // On 127.0.0.1 and ::1.
  [[nodiscard]] std::vector<SocketAddress> addresses() const;

 private:
  uint16_t number_;
};

// A port that a service's settings name. It may be unbound while the service sleeps, but is not
// chosen as a free one while this lives.
class ReservedPort : NonCopyable {
 public:
  explicit ReservedPort(uint16_t number);
  ~ReservedPort();

 private:
  uint16_t number_;
};

}  // namespace rouse::activator
