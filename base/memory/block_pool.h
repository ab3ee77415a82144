#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <new>
#include <utility>

namespace rouse {

// Memory for what lives as long as one request. Each thread keeps a bounded number of the blocks
// that it frees, so a warm request does not call malloc and an idle connection owns no buffer.

constexpr size_t block_size_for(size_t bytes) { return std::bit_ceil(bytes < 64 ? 64 : bytes); }

// Those of one size. Threads last as long as the process, so nothing empties it at their end.
struct FreeBlocks {
#ifdef ROUSE_SANITIZED
  static constexpr size_t most_bytes = 0;  // Reuse would hide a use after free.
#else
  static constexpr size_t most_bytes = size_t{512} << 10;
#endif

  struct Link {
    Link* next;
  };

  static FreeBlocks& of_size(size_t size) {
    static constinit thread_local std::array<FreeBlocks, 65> by_size;
    return by_size[static_cast<size_t>(std::countr_zero(size))];
  }

  Link* first = nullptr;
  size_t bytes = 0;
};

// What this thread has taken and not returned. A block that changes threads can make it negative.
inline std::ptrdiff_t& block_bytes_in_use() {
  static constinit thread_local std::ptrdiff_t bytes = 0;
  return bytes;
}

inline void* take_block(size_t bytes) {
  const size_t size = block_size_for(bytes);
  block_bytes_in_use() += static_cast<std::ptrdiff_t>(size);
  FreeBlocks& blocks = FreeBlocks::of_size(size);
  if (blocks.first == nullptr) {
    return ::operator new(size);
  }
  blocks.bytes -= size;
  void* block = std::exchange(blocks.first, blocks.first->next);
  __builtin_prefetch(blocks.first, 1);  // It has left the nearest cache since the last turn.
  return block;
}

inline void return_block(void* block, size_t bytes) noexcept {
  const size_t size = block_size_for(bytes);
  block_bytes_in_use() -= static_cast<std::ptrdiff_t>(size);
  FreeBlocks& blocks = FreeBlocks::of_size(size);
  if (blocks.bytes + size > FreeBlocks::most_bytes) {
    ::operator delete(block);
    return;
  }
  blocks.bytes += size;
  blocks.first = new (block) FreeBlocks::Link{blocks.first};
}

// Those of this thread. After a flood they lie all over the heap, and each keeps a page in use.
void free_spare_blocks();

template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <typename Other>
  explicit PoolAllocator(const PoolAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(take_block(count * sizeof(T))); }
  void deallocate(T* block, size_t count) noexcept {
    return_block(static_cast<void*>(block), count * sizeof(T));
  }
  bool operator==(const PoolAllocator&) const = default;
};

}  // namespace rouse
