#pragma once

#include <cerrno>

namespace rouse {

// Whether a call failed because rouse is out of descriptors, memory or local ports. That says
// nothing of the peer or the file, and it passes.
constexpr bool is_shortage(int error) {
  return error == EMFILE || error == ENFILE || error == ENOBUFS || error == ENOMEM ||
         error == EADDRNOTAVAIL;
}

}  // namespace rouse
