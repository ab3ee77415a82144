#include "conformance/support/harness/frames.h"

#include "base/text/text.h"

namespace rouse::conformance {
namespace {

// RFC 7541, section 5.2, without Huffman coding.
std::string hpack_string(const std::string& text) {
  std::string bytes(1, static_cast<char>(std::min<size_t>(text.size(), 127)));
  if (text.size() >= 127) {
    size_t rest = text.size() - 127;
    for (; rest >= 128; rest /= 128) {
      bytes += static_cast<char>(rest % 128 + 128);
    }
    bytes += static_cast<char>(rest);
  }
  return bytes + text;
}

Fields after_pseudo_fields(Fields fields, const Fields& headers) {
  for (const auto& [name, value] : headers) {
    if (const std::string lower = to_lower(name); lower != "host" && lower != "transfer-encoding") {
      fields.push_back({lower, value});
    }
  }
  return fields;
}

}  // namespace

std::string big_endian(uint64_t number, size_t size) {
  std::string bytes;
  while (size-- > 0) {
    bytes += static_cast<char>(number >> (8 * size));
  }
  return bytes;
}

uint32_t from_big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

std::string frame(uint8_t type, uint8_t flags, StreamId stream, std::string_view payload) {
  return big_endian(payload.size(), 3) + big_endian(type, 1) + big_endian(flags, 1) +
         big_endian(stream) + std::string(payload);
}

std::string settings_frame(const Settings& settings) {
  std::string payload;
  for (const auto& [id, value] : settings) {
    payload += big_endian(id, 2) + big_endian(value);
  }
  return frame(NGHTTP2_SETTINGS, 0, 0, payload);
}

std::string data_frame(StreamId stream, std::string_view data, bool last) {
  return frame(NGHTTP2_DATA, last ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE, stream, data);
}

std::string field_block(const Fields& fields) {
  std::string block;
  for (const auto& [name, value] : fields) {
    block += '\0' + hpack_string(name) + hpack_string(value);
  }
  return block;
}

std::string field_frames(StreamId stream, const Fields& fields, bool last) {
  const std::string block = field_block(fields);
  std::string frames;
  for (size_t start = 0; start == 0 || start < block.size(); start += largest_frame) {
    uint8_t flags = start == 0 && last ? NGHTTP2_FLAG_END_STREAM : NGHTTP2_FLAG_NONE;
    if (start + largest_frame >= block.size()) {
      flags |= NGHTTP2_FLAG_END_HEADERS;
    }
    frames += frame(start == 0 ? NGHTTP2_HEADERS : NGHTTP2_CONTINUATION, flags, stream,
                    block.substr(start, largest_frame));
  }
  return frames;
}

Fields to_http2(const Request& request) {
  return after_pseudo_fields({{":method", request.method},
                              {":scheme", "http"},
                              {":authority", request.headers.get("Host").value_or("localhost")},
                              {":path", request.target}},
                             request.headers);
}

Fields to_http2(const Response& response) {
  return after_pseudo_fields({{":status", std::to_string(response.status)}}, response.headers);
}

}  // namespace rouse::conformance
