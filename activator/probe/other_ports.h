#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event/background.h"
#include "base/net/address.h"

namespace rouse::activator {

// What to tell the user of a command that was `given` one address and listens on those `found`.
// Empty if there is nothing to tell.
std::string advice_on_ports(const SocketAddress& given, const std::vector<SocketAddress>& found);

// Finds out where a `process` backend listens, while it refuses connections where it should. That
// fails no wake, since a server may open other ports long before the one that it was given.
class OtherPorts : NonCopyable {
 public:
  OtherPorts(Loop& loop, pid_t supervisor, SocketAddress given)
      : loop_(loop), supervisor_(supervisor), given_(given) {}

  // As of the last look. It starts another if one is due.
  std::string_view advice();

 private:
  Loop& loop_;
  pid_t supervisor_;
  SocketAddress given_;
  Instant began_ = loop_.now();
  Instant next_look_ = began_ + 200ms;  // A quick start is not slowed by one.
  std::optional<Background<std::vector<SocketAddress>>> look_;
  std::string advice_;
};

}  // namespace rouse::activator
