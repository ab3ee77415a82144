#pragma once

#include <cstdint>

#include "base/event/clock.h"

namespace rouse {

// Keeps a socket from waking its loop for each packet of a large body. Bytes that fall short of the
// mark wait for a few milliseconds at most.
class LowWaterMark {
 public:
  LowWaterMark(Clock& clock, int socket) : socket_(socket), timer_(clock, [this] { expect(0); }) {}

  // So many bytes are sure to come. The mark is never above that, so the last does not wait.
  void expect(uint64_t bytes);

 private:
  int socket_;
  int mark_ = 1;
  Timer timer_;
};

}  // namespace rouse
