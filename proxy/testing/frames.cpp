#include "proxy/testing/frames.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

namespace rouse::proxy::test {
namespace {

constexpr size_t frame_head_size = 9;

uint32_t number_in(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

// RFC 7541, 5.2, without Huffman's code.
std::string hpack_string(std::string_view text) {
  std::string bytes = big_endian(std::min<size_t>(text.size(), 127), 1);
  if (text.size() >= 127) {
    size_t rest = text.size() - 127;
    for (; rest >= 128; rest /= 128) {
      bytes += big_endian(128 + rest % 128, 1);
    }
    bytes += big_endian(rest, 1);
  }
  return bytes.append(text);
}

class Http2Reader {
 public:
  Http2Reader() {
    nghttp2_hd_inflater* inflater = nullptr;
    nghttp2_hd_inflate_new(&inflater);
    inflater_.reset(inflater);
  }

  void read_frame(FrameType type, uint32_t flags, uint32_t stream, std::string_view payload) {
    if (type == FrameType::data) {
      Message* message = open_message(stream);
      expect(message != nullptr, "DATA only within a message");
      if (message != nullptr) {
        message->body += payload;
        message->complete = (flags & end_stream) != 0;
      }
    } else if (type == FrameType::headers || type == FrameType::continuation) {
      block_ends_stream_ =
          type == FrameType::headers ? (flags & end_stream) != 0 : block_ends_stream_;
      block_ += payload;
      if ((flags & end_headers) != 0) {
        read_block(stream);
      }
    }
  }

  Reading reading;

 private:
  void expect(bool found, std::string_view what) { reading.fault = found ? reading.fault : what; }

  Message* open_message(uint32_t stream) {
    const auto found = std::ranges::find(reading.messages, stream, &Message::stream);
    return found == reading.messages.end() || found->complete ? nullptr : &*found;
  }

  void read_block(uint32_t stream) {
    Message head{.stream = stream, .complete = block_ends_stream_};
    inflate(std::exchange(block_, {}), head);
    if (Message* message = open_message(stream)) {
      expect(head.complete, "trailers that end their stream");
      message->complete = true;
      return;
    }
    expect(std::ranges::count(reading.messages, stream, &Message::stream) == 0, "one message");
    head.method = head.field(":method");
    head.target = head.field(":path");
    head.status = parse_number<unsigned>(head.field(":status")).value_or(0);
    expect((head.status >= 100 && head.status != 101) ||
               (is_token(head.method) && is_target(head.target)),
           "a status, or a method and a path");
    if (head.status / 100 != 1) {
      reading.messages.push_back(std::move(head));
    }
  }

  void inflate(std::string_view block, Message& head) {
    constexpr auto of_one_connection = std::to_array<std::string_view>(
        {"connection", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"});
    for (int flags = 0; (flags & NGHTTP2_HD_INFLATE_FINAL) == 0;) {
      nghttp2_nv field{};
      const ssize_t used =
          nghttp2_hd_inflate_hd2(inflater_.get(), &field, &flags,
                                 reinterpret_cast<const uint8_t*>(block.data()), block.size(), 1);
      if (used < 0) {
        expect(false, "HPACK");
        return;
      }
      block.remove_prefix(static_cast<size_t>(used));
      if ((flags & NGHTTP2_HD_INFLATE_EMIT) != 0) {
        const std::string name(field.name, field.name + field.namelen);
        const std::string value(field.value, field.value + field.valuelen);
        expect(
            is_field(name.substr(name.starts_with(':') ? 1 : 0), value) && to_lower(name) == name,
            "a field");
        expect(std::ranges::count(of_one_connection, name) == 0 &&
                   (name != "te" || value == "trailers"),
               "no field that is about one connection");
        head.fields.emplace(name, value);
      }
    }
    nghttp2_hd_inflate_end_headers(inflater_.get());
  }

  std::unique_ptr<nghttp2_hd_inflater, void (*)(nghttp2_hd_inflater*)> inflater_{
      nullptr, nghttp2_hd_inflate_del};
  std::string block_;
  bool block_ends_stream_ = false;
};

}  // namespace

std::string big_endian(size_t number, size_t size) {
  std::string bytes;
  while (size-- > 0) {
    bytes += static_cast<char>(number >> (8 * size));
  }
  return bytes;
}

std::string write_frame(FrameType type, uint8_t flags, uint32_t stream, std::string_view payload) {
  std::string block;
  if (type == FrameType::headers || type == FrameType::continuation) {
    while (!payload.empty()) {
      std::string_view line = take_until(payload, '\n');
      block += '\0' + hpack_string(take_until(line, ' '));
      block += hpack_string(line);
    }
    payload = block;
  }
  return (big_endian(payload.size(), 3) + static_cast<char>(type) + static_cast<char>(flags) +
          big_endian(stream, 4))
      .append(payload);
}

Reading read_http2(std::string_view bytes) {
  Http2Reader reader;
  while (bytes.size() >= frame_head_size + number_in(bytes.substr(0, 3))) {
    const std::string_view payload = bytes.substr(frame_head_size, number_in(bytes.substr(0, 3)));
    reader.read_frame(static_cast<FrameType>(bytes[3]), number_in(bytes.substr(4, 1)),
                      number_in(bytes.substr(5, 4)), payload);
    bytes.remove_prefix(frame_head_size + payload.size());
  }
  return std::move(reader.reading);
}

}  // namespace rouse::proxy::test
