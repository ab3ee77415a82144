#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "base/memory/block_pool.h"

namespace rouse {

// A string for the request path, whose memory comes from the block pool.
using Text = std::basic_string<char, std::char_traits<char>, PoolAllocator<char>>;

// A queue of bytes in one piece. It owns no memory while it is empty.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept : block_(std::exchange(other.block_, {})) {}
  Buffer& operator=(Buffer other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~Buffer() { clear(); }

  [[nodiscard]] size_t size() const { return block_.end - block_.begin; }
  [[nodiscard]] bool empty() const { return size() == 0; }
  [[nodiscard]] std::string_view view() const { return {block_.data + block_.begin, size()}; }

  template <typename... Pieces>
  [[gnu::always_inline]] void append(const Pieces&... pieces) {
    append_views(std::string_view(pieces)...);
  }
  // For so many more bytes, which then cost no growth on the way.
  void reserve(size_t count) {
    if (count > block_.capacity - block_.end) {
      make_room(count);
    }
  }

  void consume(size_t count) {
    block_.begin += count;
    if (empty()) {
      clear();
    }
  }

  void clear() {
    if (block_.data != nullptr) {
      return_block(block_.data, block_.capacity);
      block_ = {};
    }
  }

 private:
  struct Block {
    char* data = nullptr;
    size_t capacity = 0;
    size_t begin = 0;
    size_t end = 0;
  };

  void make_room(size_t count);
  // Inlined, a literal is copied by a store or two, and not by a call.
  [[gnu::always_inline]] void append_views(auto... pieces) {
    const size_t count = (pieces.size() + ...);
    reserve(count);
    char* next = block_.data + block_.end;
    block_.end += count;
    ((next = std::copy_n(pieces.data(), pieces.size(), next)), ...);
  }

  Block block_;
};

}  // namespace rouse
