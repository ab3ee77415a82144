#include "base/memory/buffer.h"

#include <algorithm>

namespace rouse {

void Buffer::make_room(size_t count) {
  constexpr size_t smallest = 512;
  const std::string_view kept = view();
  // Growing by at least what is copied keeps the copying linear in what passes through.
  const size_t capacity =
      block_size_for(std::max({smallest, kept.size() + count, 2 * kept.size()}));
  const Block larger{
      .data = static_cast<char*>(take_block(capacity)), .capacity = capacity, .end = kept.size()};
  kept.copy(larger.data, kept.size());  // GCC 12's ranges::copy goes byte by byte.
  clear();
  block_ = larger;
}

}  // namespace rouse
