#pragma once

#include <nghttp2/nghttp2.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace rouse::proxy::http2 {

// RFC 9113, 4.1.
struct FrameHeader {
  uint32_t length = 0;
  uint8_t type = 0;
  uint8_t flags = 0;
  uint32_t stream = 0;
  uint32_t dependency = 0;  // Of a PRIORITY frame.
};

// Finds the frames in a client's input, since nghttp2 does not tell of those that it ignores.
class FrameHeaders {
 public:
  // Takes bytes up to the end of the next header. Give it all input, from the preface on.
  std::optional<FrameHeader> next(std::string_view& bytes);

 private:
  [[nodiscard]] uint32_t number_at(size_t place, size_t size) const;

  size_t to_skip_ = NGHTTP2_CLIENT_MAGIC_LEN;
  std::array<char, 13> start_{};
  size_t filled_ = 0;
};

}  // namespace rouse::proxy::http2
