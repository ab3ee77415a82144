#include "activator/drivers/local/local_port.h"

#include <fcntl.h>
#include <gtest/gtest.h>

#include <fstream>
#include <list>
#include <set>

#include "base/descriptor.h"

namespace rouse::activator {
namespace {

TEST(LocalPort, IsNeverGivenTwiceNorOneThatTheKernelHandsOut) {
  uint16_t first = 0;
  uint16_t last = 0;
  ASSERT_TRUE(std::ifstream("/proc/sys/net/ipv4/ip_local_port_range") >> first >> last);
  const bool has_room = first > 20000 || last < 62000;
  std::list<LocalPort> held;
  std::set<uint16_t> numbers;
  while (held.size() < 1000) {
    const uint16_t number = held.emplace_back(std::nullopt).number();
    ASSERT_TRUE(numbers.insert(number).second);
    ASSERT_FALSE(has_room && number >= first && number <= last) << number;
  }
}

TEST(LocalPort, IsNotOneThatSettingsNameOrThatAnotherRouseHasGivenOut) {
  // A lock through another descriptor is as good as another process's.
  const Descriptor other(::open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC));
  std::list<ReservedPort> reserved;
  std::set<uint16_t> barred;
  for (int count = 0; count < 200; ++count) {
    reserved.emplace_back(*barred.insert(LocalPort(std::nullopt).number()).first);
    const struct flock lock{.l_type = F_RDLCK,
                            .l_start = *barred.insert(LocalPort(std::nullopt).number()).first,
                            .l_len = 1};
    ASSERT_EQ(::fcntl(other.get(), F_OFD_SETLK, &lock), 0);
  }
  for (int count = 0; count < 1000; ++count) {
    ASSERT_FALSE(barred.contains(LocalPort(std::nullopt).number()));
  }
}

}  // namespace
}  // namespace rouse::activator
