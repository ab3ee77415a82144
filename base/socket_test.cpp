#include "base/socket.h"

#include <gtest/gtest.h>

#include <array>

#include "base/listen.h"
#include "base/testing.h"

namespace rouse {
namespace {

struct Swallower final : Channel::Handler {
  size_t on_bytes(std::string_view bytes) override { return bytes.size(); }
  void on_input_end() override {}
  void on_error(const Channel::Error& error) override { ADD_FAILURE() << error.cause; }
};

TEST(Socket, CountsOutputAsMovedOnlyOnceThePeerHasIt) {
  Loop loop;
  Swallower handler;
  const ListeningSockets listening = listen_on({.ip = *Ip::parse("127.0.0.1")}, 1, {});
  Socket socket(loop, listening.address, handler);
  Descriptor peer;
  ASSERT_TRUE(run_until(loop, [&] {
    if (!peer) {
      peer = Descriptor(::accept4(listening.sockets.at(0).get(), nullptr, nullptr, SOCK_NONBLOCK));
    }
    return static_cast<bool>(peer);
  }));
  ASSERT_EQ(::send(peer.get(), "abc", 3, 0), 3);
  ASSERT_TRUE(run_until(loop, [&] { return socket.bytes_moved() == 3; }));

  constexpr size_t size = size_t{8} << 20;
  socket.write(std::string(size, 'x'));
  EXPECT_TRUE(run_until(loop, [&] { return socket.bytes_moved() < socket.bytes_sent(); }));
  EXPECT_TRUE(run_until(loop, [&] {
    std::array<char, 65536> space{};
    while (::recv(peer.get(), space.data(), space.size(), 0) > 0) {
    }
    return socket.bytes_moved() == size + 3;
  }));
}

}  // namespace
}  // namespace rouse
