#include "proxy/http2/memory.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>

#include "base/memory/block_pool.h"

namespace rouse::proxy::http2 {
namespace {

// Larger ones last as long as their connection, and rounding them up would waste memory.
constexpr size_t largest_pooled = 2048;

// The pool must be told a block's size, and nghttp2 does not keep it.
struct alignas(std::max_align_t) BlockLabel {
  size_t bytes;  // With the label.
};

BlockLabel* label_of(void* memory) { return static_cast<BlockLabel*>(memory) - 1; }

void* take_labelled(size_t size, void* count) noexcept {
  const size_t bytes = sizeof(BlockLabel) + size;
  try {
    // NOLINTNEXTLINE(misc-const-correctness): it overlooks the placement new
    void* block = bytes <= largest_pooled ? take_block(bytes) : ::operator new(bytes);
    *static_cast<size_t*>(count) += bytes <= largest_pooled ? bytes : 0;
    return new (block) BlockLabel{bytes} + 1;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void return_labelled(void* memory, void* count) noexcept {
  if (memory == nullptr) {
    return;
  }
  if (BlockLabel* label = label_of(memory); label->bytes <= largest_pooled) {
    *static_cast<size_t*>(count) -= label->bytes;
    return_block(label, label->bytes);
  } else {
    ::operator delete(label);
  }
}

void* take_zeroed(size_t items, size_t size, void* count) noexcept {
  void* memory = take_labelled(items * size, count);
  return memory == nullptr ? nullptr : std::memset(memory, 0, items * size);
}

void* resize_labelled(void* memory, size_t size, void* count) noexcept {
  void* resized = take_labelled(size, count);
  if (resized != nullptr && memory != nullptr) {
    std::memcpy(resized, memory, std::min(size, label_of(memory)->bytes - sizeof(BlockLabel)));
    return_labelled(memory, count);
  }
  return resized;
}

}  // namespace

nghttp2_mem pooled_memory(size_t& count) {
  return {.mem_user_data = &count,
          .malloc = take_labelled,
          .free = return_labelled,
          .calloc = take_zeroed,
          .realloc = resize_labelled};
}

}  // namespace rouse::proxy::http2
