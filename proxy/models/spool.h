#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "base/memory/buffer.h"
#include "proxy/models/mentions.h"

namespace rouse::proxy {

// A body in pieces. Unlike one Buffer, it takes no more memory than its size as it grows, and gives
// that back as it is sent.
class Spool {
 public:
  static constexpr size_t piece_bytes = size_t{64} << 10;

  void append(std::string_view data);
  // Before any piece has been taken.
  void replace(ByteRange range, std::string_view text);
  // It must not be empty.
  Buffer take_piece();

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }

 private:
  std::vector<Buffer, PoolAllocator<Buffer>> pieces_;
  size_t taken_ = 0;
  size_t size_ = 0;
};

}  // namespace rouse::proxy
