#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rouse::proxy {

// Follows the frames in one direction of a WebSocket (RFC 6455, 5.2). It keeps no bytes and judges
// none: that is for the two ends.
class FrameScanner {
 public:
  // Whether any of the bytes belonged to a message, rather than to a ping, a pong or a close.
  bool scan(std::string_view bytes);
  // Scans no further than to the end of the frame that has begun, and tells how many bytes that is.
  size_t finish_frame(std::string_view bytes);

  [[nodiscard]] bool between_frames() const { return part_ == Part::opcode; }
  [[nodiscard]] bool close_seen() const { return close_seen_; }

 private:
  enum class Part : uint8_t { opcode, length, long_length, rest };

  // Takes at least one of the bytes, and none of a later frame.
  size_t step(std::string_view bytes);
  void begin_rest();

  Part part_ = Part::opcode;
  uint64_t left_ = 0;  // Of the mask and the payload, once the length is whole.
  uint8_t length_bytes_left_ = 0;
  bool masked_ = false;
  bool control_ = false;
  bool close_seen_ = false;
};

enum class Towards : bool { client, backend };

// A close frame with the code 1001.
std::string going_away_frame(Towards recipient);

}  // namespace rouse::proxy
