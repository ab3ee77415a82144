#pragma once

#include <cstdint>
#include <vector>

#include "proxy/http2/frame_headers.h"

namespace rouse::proxy::http2 {

// Follows the streams on which a client may still send (RFC 9113, 5.1). nghttp2 forgets a closed
// stream, and so ignores frames that it cannot tell from those which crossed a reset of its own.
class StreamIds {
 public:
  enum class Fault : uint8_t { none, data_after_end, headers_after_end, protocol_error };

  Fault check(const FrameHeader& frame);

 private:
  void open(const FrameHeader& frame, bool ends);

  std::vector<uint32_t> sending_;  // In order.
  uint32_t highest_ = 0;
  uint32_t forgotten_up_to_ = 0;
  // The latest ids that the client has passed over lie between these.
  uint32_t before_gap_ = 0;
  uint32_t after_gap_ = 0;
};

}  // namespace rouse::proxy::http2
