#include "base/block_pool.h"

#include <array>
#include <new>
#include <utility>

#include "base/pinned.h"

namespace rouse {
namespace {

#ifdef ROUSE_SANITIZED
constexpr size_t kept_bytes_per_size = 0;  // Reuse would hide a use after free.
#else
constexpr size_t kept_bytes_per_size = size_t{512} * 1024;
#endif

class FreeBlocks : Pinned {
 public:
  ~FreeBlocks() {
    while (void* block = pop()) {
      ::operator delete(block);
    }
  }

  [[nodiscard]] size_t count() const { return count_; }

  void push(void* block) {
    first_ = new (block) Link{first_};
    ++count_;
  }

  void* pop() {
    if (first_ == nullptr) {
      return nullptr;
    }
    --count_;
    return std::exchange(first_, first_->next);
  }

 private:
  struct Link {
    Link* next;
  };
  Link* first_ = nullptr;
  size_t count_ = 0;
};

FreeBlocks& free_blocks(size_t size) {
  static thread_local std::array<FreeBlocks, 64> by_size;
  return by_size[static_cast<size_t>(std::countr_zero(size))];
}

}  // namespace

void* take_block(size_t bytes) {
  const size_t size = block_size_for(bytes);
  void* block = free_blocks(size).pop();
  return block != nullptr ? block : ::operator new(size);
}

void return_block(void* block, size_t bytes) noexcept {
  const size_t size = block_size_for(bytes);
  FreeBlocks& blocks = free_blocks(size);
  if ((blocks.count() + 1) * size <= kept_bytes_per_size) {
    blocks.push(block);
  } else {
    ::operator delete(block);
  }
}

}  // namespace rouse
