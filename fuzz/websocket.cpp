#include <algorithm>
#include <cstdint>

#include "fuzz/target.h"
#include "proxy/http/websocket_frames.h"

namespace rouse::fuzz {
namespace {

// The size of the frame that `bytes` begin with, by RFC 6455, 5.2. More than theirs if it is cut.
uint64_t frame_size(std::string_view bytes) {
  const auto byte = [bytes](size_t at) -> uint64_t {
    return at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0;
  };
  uint64_t payload = byte(1) & 0x7F;
  size_t header = 2;
  if (payload >= 126) {
    header = payload == 126 ? 4 : 10;
    payload = 0;
    for (size_t at = 2; at < header; ++at) {
      payload = payload << 8 | byte(at);
    }
  }
  return header + (byte(1) >= 0x80 ? 4 : 0) + std::min<uint64_t>(payload, bytes.size());
}

}  // namespace

void websocket(std::string_view input) {
  proxy::FrameScanner scanner;
  size_t scanned = 0;
  uint64_t frame_end = 0;
  bool in_message = false;
  bool closed = false;
  for (const std::string_view piece : pieces_of(input)) {
    require(proxy::FrameScanner(scanner).finish_frame(input.substr(scanned)) ==
                std::min<uint64_t>(frame_end, input.size()) - scanned,
            "a close frame would be put between two frames");
    bool any_message = in_message && frame_end > scanned;
    scanned += piece.size();
    while (frame_end < scanned) {
      const int opcode = input[frame_end] & 0x0F;
      in_message = opcode < 8;
      any_message = any_message || in_message;
      closed = closed || opcode == 8;
      frame_end += frame_size(input.substr(frame_end));
    }
    require(scanner.scan(piece) == any_message, "only messages count as traffic");
    require(scanner.between_frames() == (frame_end == scanned), "frames end where they say");
    require(scanner.close_seen() == closed, "a close is seen, and no other frame is taken for one");
  }
}

}  // namespace rouse::fuzz
