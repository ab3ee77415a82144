#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/event/broadcast.h"
#include "base/net/address.h"

namespace rouse::proxy {

// A server with a thread for each connection, or with one thread, takes no new connection while its
// threads wait on idle ones. So when a new connection's first response is overdue, one idle
// connection to that backend is closed for it, by whichever worker has one.
class BlockedBackends : NonCopyable {
 public:
  // Of one backend, or by chance of several.
  class Line : NonCopyable {
   public:
    void join();
    void leave();
    // Whether an idle connection should be closed, which the caller must then do.
    bool claim_turn() {
      const Counts seen = counts_.load(std::memory_order_relaxed);
      return seen.served < seen.waiting && serve_one();
    }

   private:
    struct alignas(uint64_t) Counts {
      uint32_t waiting;
      uint32_t served;  // For so many of those, a connection has been closed.
    };

    bool serve_one();

    std::atomic<Counts> counts_{};
  };

  Line& line_of(const SocketAddress& backend);

  // Sent when a connection joins a line.
  Broadcast on_join;

 private:
  std::array<Line, 1024> lines_;
};

}  // namespace rouse::proxy
