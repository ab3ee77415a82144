#include "proxy/http/websocket_frames.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <set>
#include <vector>

namespace rouse::proxy {
namespace {

// Frames, with what is true of each of their bytes.
struct RandomFrames {
  explicit RandomFrames(std::mt19937& random) {
    for (int count = 0; count < 12; ++count) {
      const unsigned opcode = std::array{0U, 1U, 2U, 8U, 9U, 10U}.at(random() % 6);
      const std::array<size_t, 7> sizes{0, 1, 125, 126, 300, 65535, 65536};
      const size_t size = sizes.at(random() % (opcode >= 8 ? 3 : sizes.size()));
      const unsigned mask = random() % 2 == 0 ? 0x80 : 0;
      if (opcode == 8) {
        first_close = std::min(first_close, bytes.size());
      }
      bytes += static_cast<char>((random() & 0xF0) | opcode);
      if (size < 126) {
        bytes += static_cast<char>(mask | size);
      } else {
        bytes += static_cast<char>(mask | (size < 65536 ? 126 : 127));
        for (int shift = size < 65536 ? 8 : 56; shift >= 0; shift -= 8) {
          bytes += static_cast<char>(size >> shift);
        }
      }
      bytes.append(size + (mask != 0 ? 4 : 0), static_cast<char>(random()));
      in_message.resize(bytes.size(), opcode < 8 ? 'y' : 'n');
      ends.insert(bytes.size());
    }
  }

  std::string bytes;
  std::string in_message;
  std::set<size_t> ends{0};
  size_t first_close = std::string::npos;
};

TEST(FrameScanner, SeesTheSameFramesWhereverTheBytesAreSplit) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    const RandomFrames frames(random);
    const std::string_view bytes = frames.bytes;
    FrameScanner scanner;
    for (size_t at = 0; at < bytes.size();) {
      const size_t longest = std::array<size_t, 4>{1, 4, 200, 70'000}.at(random() % 4);
      const std::string_view piece = bytes.substr(at, 1 + random() % longest);
      const std::string_view truth = std::string_view(frames.in_message).substr(at, piece.size());
      ASSERT_EQ(scanner.scan(piece), truth.find('y') != std::string_view::npos) << seed;
      at += piece.size();
      ASSERT_EQ(scanner.between_frames(), frames.ends.contains(at)) << seed;
      ASSERT_EQ(scanner.close_seen(), at > frames.first_close) << seed;
      ASSERT_EQ(at + FrameScanner(scanner).finish_frame(bytes.substr(at)),
                *frames.ends.lower_bound(at))
          << seed;
    }
  }
}

TEST(FrameScanner, TheLargestLengthDoesNotWrapAround) {
  FrameScanner scanner;
  scanner.scan("\x82" + std::string(9, '\xFF'));
  EXPECT_EQ(scanner.finish_frame("mask and more"), 13);
  EXPECT_FALSE(scanner.between_frames());
}

TEST(GoingAway, IsMaskedOnlyTowardsTheBackend) {
  EXPECT_EQ(going_away_frame(Towards::client), "\x88\x02\x03\xE9");
  const std::string masked = going_away_frame(Towards::backend);
  ASSERT_EQ(masked.size(), 8);
  EXPECT_EQ(masked.substr(0, 2), "\x88\x82");
  EXPECT_EQ(static_cast<char>(masked[2] ^ masked[6]), '\x03');
  EXPECT_EQ(static_cast<char>(masked[3] ^ masked[7]), '\xE9');
}

}  // namespace
}  // namespace rouse::proxy
