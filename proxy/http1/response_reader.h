#pragma once

#include <cstdint>
#include <string_view>

#include "base/memory/buffer.h"
#include "base/non_copyable.h"
#include "proxy/http1/parse_state.h"

namespace rouse::proxy::http1 {

// The syntax of responses. They come from the operator's own backends, so it also takes the sloppy
// forms that have only one reading and that other proxies take, and leaves clean fields of them.
//
// llhttp's lenient flags cannot do that. None allows a repeated length or a second space in the
// status line, the one for control bytes lets NUL through too, and none tells that it was needed.
class ResponseReader : NonCopyable {
 public:
  explicit ResponseReader(ParseState& state) : state_(state) {}

  ParseEvent read(std::string_view& input);
  // Must follow each head, once that has its final `has_body` and `length`.
  void expect_body(bool chunked);
  void next_message() { part_ = Part::status_line; }

  [[nodiscard]] bool in_message() const { return part_ != Part::status_line || !partial_.empty(); }
  [[nodiscard]] uint64_t plain_body_left() const { return part_ == Part::sized_body ? left_ : 0; }
  // Returns how much is left.
  uint64_t skip_body(size_t bytes) { return left_ -= bytes; }
  [[nodiscard]] bool ends_at_eof() const { return part_ == Part::body_until_eof; }
  [[nodiscard]] size_t buffered_bytes() const { return partial_.size(); }

  // Whether a response on this connection has broken the grammar so far.
  [[nodiscard]] bool sloppy() const { return sloppy_; }

 private:
  enum class Part : uint8_t {
    status_line,
    fields,
    sized_body,
    body_until_eof,
    chunk_size,
    chunk_data,
    chunk_end,
    trailers,
    ended,
  };

  void read_data(std::string_view& input);
  ParseEvent read_line(std::string_view& input);
  [[nodiscard]] bool may_begin_line(std::string_view start) const;
  // A clean line has no control byte.
  ParseEvent take_line(std::string_view line, bool clean);
  ParseEvent take_status_line(std::string_view line, bool clean);
  ParseEvent take_field(std::string_view line, bool clean);
  ParseEvent take_length(std::string_view list);
  ParseEvent take_chunk_size(std::string_view line);
  ParseEvent take_trailer(std::string_view line);
  ParseEvent append_value(std::string_view value);

  ParseState& state_;
  Buffer partial_;  // A line whose end is still to come.
  uint64_t left_ = 0;
  size_t trailer_name_size_ = 0;  // Of one that the next line may continue.
  Part part_ = Part::status_line;
  bool trailer_has_value_ = false;
  bool sloppy_ = false;
};

}  // namespace rouse::proxy::http1
