#pragma once

#include <bit>
#include <cstddef>

namespace rouse {

// Memory for what lives as long as one request. Each thread keeps a bounded number of the blocks
// that it frees, so a warm request does not call malloc and an idle connection owns no buffer.

constexpr size_t block_size_for(size_t bytes) { return std::bit_ceil(bytes < 64 ? 64 : bytes); }
void* take_block(size_t bytes);
void return_block(void* block, size_t bytes) noexcept;

template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <typename Other>
  explicit PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(take_block(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept { return_block(block, count * sizeof(T)); }
  bool operator==(const PoolAllocator&) const = default;
};

}  // namespace rouse
