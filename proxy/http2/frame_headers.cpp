#include "proxy/http2/frame_headers.h"

#include <algorithm>
#include <utility>

namespace rouse::proxy::http2 {

std::optional<FrameHeader> FrameHeaders::next(std::string_view& bytes) {
  constexpr size_t header_size = 9;
  constexpr uint32_t without_flag = 0x7fff'ffff;
  const auto fill_to = [&](size_t size) {
    const size_t count = filled_ < size ? bytes.copy(&start_.at(filled_), size - filled_) : 0;
    bytes.remove_prefix(count);
    filled_ += count;
    return filled_ >= size;
  };
  const size_t skipped = std::min(to_skip_, bytes.size());
  bytes.remove_prefix(skipped);
  to_skip_ -= skipped;
  if (!fill_to(header_size)) {
    return std::nullopt;
  }
  FrameHeader header{.length = number_at(0, 3),
                     .type = static_cast<uint8_t>(start_[3]),
                     .flags = static_cast<uint8_t>(start_[4]),
                     .stream = number_at(5, 4) & without_flag};
  if (header.type == NGHTTP2_PRIORITY && header_size + header.length >= start_.size()) {
    if (!fill_to(start_.size())) {
      return std::nullopt;
    }
    header.dependency = number_at(header_size, 4) & without_flag;
  }
  to_skip_ = header_size + header.length - std::exchange(filled_, 0);
  return header;
}

uint32_t FrameHeaders::number_at(size_t place, size_t size) const {
  uint32_t number = 0;
  for (const char byte : std::string_view(&start_.at(place), size)) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

}  // namespace rouse::proxy::http2
