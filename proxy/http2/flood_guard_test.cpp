#include "proxy/http2/flood_guard.h"

#include <gtest/gtest.h>
#include <nghttp2/nghttp2.h>

#include <string>

namespace rouse::proxy::http2 {
namespace {

class GuardedClient : public testing::Test {
 protected:
  GuardedClient() { read(NGHTTP2_CLIENT_MAGIC); }

  void read(std::string_view bytes) {
    guard_.note_time(now_);
    while (const auto frame = frames_.next(bytes)) {
      guard_.note_received(*frame);
    }
  }

  // Byte by byte, with a payload that would read as frames if it were not skipped.
  void send(uint8_t type, uint8_t size, int count = 1) {
    std::string frame(size_t{9} + size, '\0');
    frame[2] = static_cast<char>(size);
    frame[3] = static_cast<char>(type);
    for (int sent = 0; sent < count; ++sent) {
      for (const char& byte : frame) {
        read({&byte, 1});
      }
    }
  }

  Instant now_;
  FrameHeaders frames_;
  FloodGuard guard_{now_};
};

TEST_F(GuardedClient, IsWarnedAndThenCutOffAtTheStatedCounts) {
  now_ += 1h;  // Credit does not pile up.
  send(NGHTTP2_PING, 8, 10'000);
  EXPECT_FALSE(guard_.overdrawn());
  send(NGHTTP2_DATA, 0);
  EXPECT_TRUE(guard_.overdrawn());
  send(NGHTTP2_HEADERS, 1, 999);
  EXPECT_FALSE(guard_.flooding());
  send(NGHTTP2_HEADERS, 1);
  EXPECT_TRUE(guard_.flooding());
}

TEST_F(GuardedClient, MayGoOnForEverWithAThousandFramesASecond) {
  for (int second = 0; second < 20; ++second) {
    send(NGHTTP2_PING, 8, 1000);
    now_ += 1s;
  }
  EXPECT_FALSE(guard_.overdrawn());
}

TEST_F(GuardedClient, MayAskAtAnyRateForAsLongAsItIsAnswered) {
  for (int call = 0; call < 11'000; ++call) {
    send(NGHTTP2_HEADERS, 1);
    send(NGHTTP2_DATA, 20);
    send(NGHTTP2_PING, 8);
    send(NGHTTP2_WINDOW_UPDATE, 4, 2);
    guard_.note_sent(NGHTTP2_HEADERS);
  }
  EXPECT_FALSE(guard_.overdrawn());
}

}  // namespace
}  // namespace rouse::proxy::http2
