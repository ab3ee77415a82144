#pragma once

#include <cstdint>

#include "base/time/time.h"
#include "proxy/http2/frame_headers.h"

namespace rouse::proxy::http2 {

// Keeps a client's account. Every frame but one with data costs credit, and every frame of an
// answer earns some, so only frames that lead to no answer can use it up: PING, SETTINGS, empty and
// unknown ones, and streams that either side resets.
// nghttp2's own guards depend on its version.
class FloodGuard {
 public:
  explicit FloodGuard(Instant now);

  void note_time(Instant now);
  void note_received(const FrameHeader& frame);
  void note_sent(uint8_t frame_type);
  void note_oversized_block();

  // It may be honest, as when a crowd behind one proxy gives up, but should start no more streams.
  [[nodiscard]] bool overdrawn() const { return credit_ < 0; }
  [[nodiscard]] bool flooding() const { return credit_ < -full_credit; }

 private:
  static constexpr int64_t full_credit = 10'000;

  void earn(int64_t amount);

  int64_t credit_ = full_credit;
  Instant paid_until_;
};

}  // namespace rouse::proxy::http2
