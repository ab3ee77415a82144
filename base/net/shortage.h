#pragma once

#include <cerrno>

namespace rouse {

// Whether a call failed because rouse is out of descriptors, memory or local ports. That says
// nothing of the peer or the file, and it passes.
constexpr bool is_shortage(int error) {
  return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM ||
         error == EADDRNOTAVAIL;
}

// The same for a connect. A machine without IPv6 lacks such an address for good.
constexpr bool is_shortage(int error, bool over_ipv4) {
  return is_shortage(error) && (over_ipv4 || error != EADDRNOTAVAIL);
}

}  // namespace rouse
