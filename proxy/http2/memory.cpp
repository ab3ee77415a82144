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

void* take_labelled(size_t size, void* /*unused*/) noexcept {
  const size_t bytes = sizeof(BlockLabel) + size;
  try {
    return new (bytes <= largest_pooled ? take_block(bytes) : ::operator new(bytes))
               BlockLabel{bytes} +
           1;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

void return_labelled(void* memory, void* /*unused*/) noexcept {
  if (memory == nullptr) {
    return;
  }
  if (BlockLabel* label = label_of(memory); label->bytes <= largest_pooled) {
    return_block(label, label->bytes);
  } else {
    ::operator delete(label);
  }
}

void* take_zeroed(size_t count, size_t size, void* /*unused*/) noexcept {
  void* memory = take_labelled(count * size, nullptr);
  return memory == nullptr ? nullptr : std::memset(memory, 0, count * size);
}

void* resize_labelled(void* memory, size_t size, void* /*unused*/) noexcept {
  void* resized = take_labelled(size, nullptr);
  if (resized != nullptr && memory != nullptr) {
    std::memcpy(resized, memory, std::min(size, label_of(memory)->bytes - sizeof(BlockLabel)));
    return_labelled(memory, nullptr);
  }
  return resized;
}

}  // namespace

nghttp2_mem* pooled_memory() {
  static nghttp2_mem functions{.malloc = take_labelled,
                               .free = return_labelled,
                               .calloc = take_zeroed,
                               .realloc = resize_labelled};
  return &functions;
}

}  // namespace rouse::proxy::http2
