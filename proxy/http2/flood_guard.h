#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/time/time.h"

namespace rouse::proxy::http2 {

// Keeps a client's account. Every frame but one with data costs credit, and every frame of an
// answer earns some, so only frames that lead to no answer can use it up: PING, SETTINGS, empty and
// unknown ones, and streams that either side resets.
//
// It finds the frames by itself, since nghttp2 does not tell of those that it ignores, and since
// nghttp2's own guards depend on its version.
class FloodGuard {
 public:
  explicit FloodGuard(Instant now);

  // All input, from the preface on, in pieces of any size.
  void read(std::string_view bytes, Instant now);
  void note_sent(uint8_t frame_type);
  void note_oversized_block();

  // It may be honest, as when a crowd behind one proxy gives up, but should start no more streams.
  [[nodiscard]] bool overdrawn() const { return credit_ < 0; }
  [[nodiscard]] bool flooding() const { return credit_ < -full_credit; }

 private:
  static constexpr int64_t full_credit = 10'000;
  static constexpr size_t preface_size = 24;

  void earn(int64_t amount);
  void pay_for(std::string_view header);

  int64_t credit_ = full_credit;
  Instant paid_until_;
  size_t to_skip_ = preface_size;
  std::array<char, 9> header_{};
  size_t header_filled_ = 0;
};

}  // namespace rouse::proxy::http2
