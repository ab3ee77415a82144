#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>

#include "app/admin/access.h"
#include "base/descriptor.h"
#include "base/net/listen.h"

namespace rouse::app {
namespace {

TEST(LocalUser, IsKnownOnlyWhileItsProgramHasTheConnection) {
  auto [address, sockets] = listen_on({.ip = Ip::loopback_v4()}, 1);
  AdminAccess access;
  access.set_address(address);
  Descriptor client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  NativeAddress native = address.native();
  ASSERT_TRUE(client && ::connect(client.get(), native.get(), native.size) == 0);
  ASSERT_EQ(::getsockname(client.get(), native.get(), &native.size), 0);
  const SocketAddress from = SocketAddress::from_native(native.get());

  EXPECT_EQ(access.user_of({}, from), ::geteuid());
  ::shutdown(client.get(), SHUT_WR);
  EXPECT_EQ(access.user_of({}, from), ::geteuid());
  client = {};
  EXPECT_EQ(access.user_of({}, from), std::nullopt);
  EXPECT_EQ(access.user_of({}, address), std::nullopt);  // A listener's owner has called nobody.
}

}  // namespace
}  // namespace rouse::app
