#include "proxy/http/websocket_frames.h"

#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <limits>

namespace rouse::proxy {
namespace {

constexpr uint8_t final_bit = 0x80;
constexpr uint8_t opcode_bits = 0x0F;
constexpr uint8_t control_bit = 0x08;
constexpr uint8_t close_opcode = 0x08;
constexpr uint8_t masked_bit = 0x80;
constexpr uint8_t length_bits = 0x7F;
constexpr uint8_t two_byte_length = 126;
constexpr size_t mask_bytes = 4;

}  // namespace

bool FrameScanner::scan(std::string_view bytes) {
  bool message = false;
  while (!bytes.empty()) {
    bytes.remove_prefix(step(bytes));
    message = message || !control_;
  }
  return message;
}

size_t FrameScanner::finish_frame(std::string_view bytes) {
  size_t taken = 0;
  while (taken < bytes.size() && !between_frames()) {
    taken += step(bytes.substr(taken));
  }
  return taken;
}

size_t FrameScanner::step(std::string_view bytes) {
  const auto byte = static_cast<uint8_t>(bytes.front());
  switch (part_) {
    case Part::opcode:
      control_ = (byte & control_bit) != 0;
      close_seen_ = close_seen_ || (byte & opcode_bits) == close_opcode;
      part_ = Part::length;
      break;
    case Part::length:
      masked_ = (byte & masked_bit) != 0;
      left_ = byte & length_bits;
      if (left_ < two_byte_length) {
        begin_rest();
      } else {
        length_bytes_left_ = left_ == two_byte_length ? 2 : 8;
        left_ = 0;
        part_ = Part::long_length;
      }
      break;
    case Part::long_length:
      left_ = (left_ << 8) | byte;
      if (--length_bytes_left_ == 0) {
        begin_rest();
      }
      break;
    case Part::rest:
      const size_t taken = std::min<uint64_t>(left_, bytes.size());
      left_ -= taken;
      part_ = left_ == 0 ? Part::opcode : Part::rest;
      return taken;
  }
  return 1;
}

void FrameScanner::begin_rest() {
  constexpr uint64_t longest_payload = std::numeric_limits<int64_t>::max();
  left_ = std::min(left_, longest_payload) + (masked_ ? mask_bytes : 0);
  part_ = left_ == 0 ? Part::opcode : Part::rest;
}

std::string going_away_frame(Towards recipient) {
  constexpr unsigned code = 1001;
  std::string frame;
  const auto append = [&frame](unsigned byte) { frame += static_cast<char>(byte); };
  append(final_bit | close_opcode);
  std::array<uint8_t, mask_bytes> mask{};
  if (recipient == Towards::backend) {
    append(masked_bit | 2U);
    RAND_bytes(mask.data(), mask.size());
    std::ranges::for_each(mask, append);
  } else {
    append(2);
  }
  append((code >> 8) ^ mask[0]);
  append((code & 0xFF) ^ mask[1]);
  return frame;
}

}  // namespace rouse::proxy
