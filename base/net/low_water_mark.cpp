#include "base/net/low_water_mark.h"

#include <sys/socket.h>

#include <algorithm>
#include <utility>

namespace rouse {

void LowWaterMark::expect(uint64_t bytes) {
  constexpr uint64_t highest_mark = 256 << 10;
  constexpr Duration longest_wait = 4ms;
  const int mark = static_cast<int>(std::clamp<uint64_t>(bytes, 1, highest_mark));
  if (std::exchange(mark_, mark) != mark) {
    // Linux then reports the socket if it already has enough.
    ::setsockopt(socket_, SOL_SOCKET, SO_RCVLOWAT, &mark, sizeof(mark));
  }
  timer_.start(mark > 1 ? longest_wait : never);
}

}  // namespace rouse
