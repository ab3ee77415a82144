#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "proxy/testing/message.h"

// HTTP/2 for the far ends of rouse's connections.
namespace rouse::proxy::test {

inline constexpr std::string_view http2_preface = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

enum class FrameType : uint8_t {
  data = 0,
  headers = 1,
  priority = 2,
  rst_stream = 3,
  settings = 4,
  goaway = 7,
  window_update = 8,
  continuation = 9
};
inline constexpr uint8_t end_stream = 1;
inline constexpr uint8_t end_headers = 4;

std::string big_endian(size_t number, size_t size);

// The payload of HEADERS and CONTINUATION has "NAME VALUE" on each line, which this encodes.
std::string write_frame(FrameType type, uint8_t flags, uint32_t stream, std::string_view payload);

// The messages in what one side has sent after any preface, by the letter of RFC 9113, 8.
Reading read_http2(std::string_view bytes);

}  // namespace rouse::proxy::test
