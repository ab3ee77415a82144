#include "base/memory/block_pool.h"

namespace rouse {

void free_spare_blocks() {
  for (size_t size = block_size_for(0); size <= FreeBlocks::most_bytes; size *= 2) {
    FreeBlocks& blocks = FreeBlocks::of_size(size);
    while (blocks.first != nullptr) {
      ::operator delete(std::exchange(blocks.first, blocks.first->next));
    }
    blocks.bytes = 0;
  }
}

}  // namespace rouse
