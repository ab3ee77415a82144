#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "conformance/support/harness/message.h"

// HTTP/2's bytes. Nothing is checked on the way out, so that a test can break any rule.
namespace rouse::conformance {

using StreamId = uint32_t;
using Settings = std::map<uint16_t, uint32_t>;

inline constexpr std::string_view client_preface = NGHTTP2_CLIENT_MAGIC;
inline constexpr size_t largest_frame = 16384;

std::string big_endian(uint64_t number, size_t size = 4);
uint32_t from_big_endian(std::string_view bytes);

std::string frame(uint8_t type, uint8_t flags, StreamId stream, std::string_view payload = "");
std::string settings_frame(const Settings& settings);
std::string data_frame(StreamId stream, std::string_view data, bool last);
// As HPACK literals.
std::string field_block(const Fields& fields);
// HEADERS, and CONTINUATION where needed.
std::string field_frames(StreamId stream, const Fields& fields, bool last);

// With pseudo-fields, and names in lower case. Host becomes :authority, and chunking is left out.
Fields to_http2(const Request& request);
Fields to_http2(const Response& response);

}  // namespace rouse::conformance
