#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/event/loop.h"
#include "base/net/address.h"

namespace rouse {

// Blocks, so it is not for a loop. The answer is never empty, has no repeats, and has IPv4
// first; an empty host gives "::". Throws std::runtime_error, which names the address.
std::vector<SocketAddress> resolve_now(const HostPort& address);

// The same off the loop, on no more than half of libuv's threads, so that a silent name server
// stalls nothing else. It calls back once, never from the constructor and never after it is
// destroyed, which the callback may do.
class Lookup : NonCopyable {
 public:
  struct Answer {
    std::vector<SocketAddress> addresses;
    std::string error;  // If there are none: "cannot resolve a.test:80: unknown node or service".
  };

  Lookup(Loop& loop, HostPort address, std::function<void(Answer)> callback);
  ~Lookup();

 private:
  void finish(int status, const addrinfo* first);

  HostPort address_;
  std::function<void(Answer)> callback_;
  uv_getaddrinfo_t* request_ = nullptr;  // Belongs to libuv until it has finished.
  int refusal_ = 0;
  Timer unasked_;  // For an address that needs no name server, or is refused without one.
};

}  // namespace rouse
