#include "proxy/models/spool.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace rouse::proxy {
namespace {

TEST(Spool, ReplacesAsAStringDoesWhereverItsPiecesMeet) {
  std::mt19937 random(21);
  for (int round = 0; round < 200; ++round) {
    Spool spool;
    std::string expected;
    while (expected.size() < 2 * Spool::piece_bytes + 40) {
      const std::string data(1 + (random() % 40'000), static_cast<char>('a' + (random() % 26)));
      spool.append(data);
      expected += data;
    }
    for (const size_t seam : {2 * Spool::piece_bytes, Spool::piece_bytes}) {
      const ByteRange range{.offset = seam - 20 + (random() % 30), .size = 1 + (random() % 20)};
      const std::string text(1 + (random() % 30), '#');
      spool.replace(range, text);
      expected.replace(range.offset, range.size, text);
    }
    ASSERT_EQ(spool.size(), expected.size());
    std::string taken;
    while (!spool.empty()) {
      taken += spool.take_piece().view();
    }
    ASSERT_TRUE(taken == expected) << round;
  }
}

}  // namespace
}  // namespace rouse::proxy
