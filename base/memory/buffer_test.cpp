#include "base/memory/buffer.h"

#include <gtest/gtest.h>

#include <random>

namespace rouse {
namespace {

TEST(Buffer, BehavesLikeAStringWhoseFrontIsErased) {
  std::mt19937 random(1);
  Buffer buffer;
  std::string model;
  for (int step = 0; step < 5000; ++step) {
    if (random() % 2 == 0) {
      const std::string piece(random() % 700, static_cast<char>(step));
      buffer.append(piece, "|");
      model += piece + "|";
    } else {
      const size_t count = random() % (model.size() + 1);
      buffer.consume(count);
      model.erase(0, count);
    }
    ASSERT_EQ(buffer.view(), model);
  }
}

}  // namespace
}  // namespace rouse
