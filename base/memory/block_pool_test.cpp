#include "base/memory/block_pool.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <thread>
#include <vector>

namespace rouse {
namespace {

using PooledBytes = std::vector<uint8_t, PoolAllocator<uint8_t>>;

TEST(BlockPool, RoundsUpToAPowerOfTwo) {
  EXPECT_EQ(block_size_for(0), 64);
  EXPECT_EQ(block_size_for(64), 64);
  EXPECT_EQ(block_size_for(65), 128);
  EXPECT_EQ(block_size_for(16384), 16384);
}

TEST(BlockPool, NeverGivesOutOverlappingBlocks) {
  std::mt19937 random(1);
  std::array<PooledBytes, 32> live;
  for (int step = 0; step < 2000; ++step) {
    const auto mark = static_cast<uint8_t>(random() % live.size());
    PooledBytes& bytes = live.at(mark);
    ASSERT_TRUE(std::ranges::all_of(bytes, [mark](uint8_t byte) { return byte == mark; }));
    bytes = PooledBytes(random() % (size_t{2} << (random() % 12)), mark);
  }
}

#ifndef ROUSE_SANITIZED
TEST(BlockPool, ReusesAFreedBlockForAnySizeOfItsClass) {
  void* block = take_block(100);
  const auto address = reinterpret_cast<uintptr_t>(block);
  return_block(block, 100);
  void* again = take_block(128);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(again), address);
  return_block(again, 128);
}
#endif

TEST(BlockPool, LetsABlockOutliveTheThreadThatTookIt) {
  PooledBytes bytes;
  std::thread([&bytes] { bytes.assign(1000, 7); }).join();
  EXPECT_EQ(bytes, PooledBytes(1000, 7));
}

}  // namespace
}  // namespace rouse
