#pragma once

#include <cstddef>

#include "base/memory/block_pool.h"

namespace rouse {

// A base for what is made for each request, so that `new` takes it from the block pool.
class Pooled {
 public:
  // NOLINTNEXTLINE(misc-new-delete-overloads): its `delete` needs the size.
  static void* operator new(size_t bytes) { return take_block(bytes); }
  static void operator delete(void* block, size_t bytes) { return_block(block, bytes); }
};

}  // namespace rouse
