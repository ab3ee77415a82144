#include "proxy/transport/blocked_backends.h"

#include <functional>
#include <string>

namespace rouse::proxy {

void BlockedBackends::Line::join() {
  Counts seen = counts_;
  while (
      !counts_.compare_exchange_weak(seen, {.waiting = seen.waiting + 1, .served = seen.served})) {
  }
}

// Which of them a close was for is not known, so whoever leaves is taken to have been served.
void BlockedBackends::Line::leave() {
  Counts seen = counts_;
  while (!counts_.compare_exchange_weak(
      seen, {.waiting = seen.waiting - 1, .served = seen.served > 0 ? seen.served - 1 : 0})) {
  }
}

bool BlockedBackends::Line::serve_one() {
  Counts seen = counts_;
  while (seen.served < seen.waiting) {
    if (counts_.compare_exchange_weak(seen, {.waiting = seen.waiting, .served = seen.served + 1})) {
      return true;
    }
  }
  return false;
}

BlockedBackends::Line& BlockedBackends::line_of(const SocketAddress& backend) {
  return lines_.at(std::hash<std::string>()(backend.text()) % lines_.size());
}

}  // namespace rouse::proxy
