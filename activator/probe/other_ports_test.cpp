#include "activator/probe/other_ports.h"

#include <gmock/gmock.h>

namespace rouse::activator {
namespace {

TEST(OtherPorts, AdviceFitsWhatWasGivenAndFound) {
  const SocketAddress given{.ip = Ip::loopback_v4(), .port = 61000};
  EXPECT_EQ(advice_on_ports(given, {}), "");
  EXPECT_EQ(advice_on_ports(given, {{.port = 3000}, {.port = 61000}}), "");
  EXPECT_EQ(
      advice_on_ports(given, {{.port = 9229}, {.port = 3000}, {.ip = given.ip, .port = 3000}}),
      "the command listens on ports 3000, 9229; if it serves on one of them, pass it "
      "${PORT}, or set process.port to that port");
  EXPECT_EQ(advice_on_ports(given, {{.ip = *Ip::parse("10.0.0.2"), .port = 61000}}),
            "the command listens on 10.0.0.2:61000, so have it listen on 127.0.0.1 too");
  EXPECT_THAT(advice_on_ports(SocketAddress::at(UnixPath("/s")), {{.port = 3000}}),
              testing::EndsWith("have it listen on ${SOCKET} instead"));
}

}  // namespace
}  // namespace rouse::activator
