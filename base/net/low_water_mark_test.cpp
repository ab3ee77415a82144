#include "base/net/low_water_mark.h"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include "base/net/socket.h"
#include "base/testing/clock.h"

namespace rouse {
namespace {

TEST(LowWaterMark, IsNeverAboveWhatIsOwedAndDropsIfThatIsSlowToCome) {
  FakeClock clock;
  const Descriptor socket = open_tcp_socket(Ip::loopback_v4());
  const auto in_kernel = [&socket] {
    int mark = 0;
    socklen_t size = sizeof(mark);
    ::getsockopt(socket.get(), SOL_SOCKET, SO_RCVLOWAT, &mark, &size);
    return mark;
  };
  LowWaterMark mark(clock, socket.get());
  mark.expect(1000);
  EXPECT_EQ(in_kernel(), 1000);
  mark.expect(0);
  EXPECT_EQ(in_kernel(), 1);
  EXPECT_FALSE(clock.has_timers());

  mark.expect(uint64_t{1} << 40);
  EXPECT_GT(in_kernel(), 1000);
  clock.advance(4ms);
  EXPECT_EQ(in_kernel(), 1);
  EXPECT_FALSE(clock.has_timers());
}

}  // namespace
}  // namespace rouse
