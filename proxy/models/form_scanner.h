#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/memory/buffer.h"
#include "proxy/models/mentions.h"

namespace rouse::proxy {

// Finds the `model` field of a multipart form (RFC 7578 and RFC 2046, 5.1). It refuses a form that
// backends' parsers would divide into parts in different ways.
class FormScanner {
 public:
  static constexpr size_t max_boundary_bytes = 70;
  static constexpr size_t max_header_bytes = 8192;  // For one line, with its CRLF.

  static bool is_boundary(std::string_view text);

  explicit FormScanner(std::string_view boundary);

  void scan(std::string_view piece, ModelMentions& mentions);
  void finish(ModelMentions& mentions) const;

 private:
  enum class Section : uint8_t { preamble, part, epilogue };
  enum class State : uint8_t {
    content,
    boundary,  // In a line that has so far matched `dash_boundary_`.
    after_boundary,
    after_dash,  // The first of the two that close the form.
    padding,     // The rest of a delimiter's line.
    headers,
  };

  // What the headers of a part have said.
  struct Part {
    bool has_disposition = false;
    bool encoded = false;
    std::optional<ModelMentions::Key> key;
  };

  // Each of these consumes some of `rest`, or changes the state.
  void read_content(std::string_view& rest, ModelMentions& mentions);
  void read_boundary(std::string_view& rest, ModelMentions& mentions);
  void read_line(std::string_view& rest, ModelMentions& mentions);

  void consume_content(std::string_view& rest, size_t count);
  void end_content(Section next, ModelMentions& mentions);
  void read_header(std::string_view line, ModelMentions& mentions);
  void read_disposition(std::string_view value, ModelMentions& mentions);
  [[nodiscard]] uint64_t offset_of(std::string_view rest) const { return received_ - rest.size(); }

  Text dash_boundary_;
  Section section_ = Section::preamble;
  State state_ = State::content;
  Part part_;
  std::array<char, 2> last_{'\r', '\n'};  // The content's last two bytes so far.
  bool after_crlf_ = false;               // Whether the line being matched follows a CRLF.
  size_t matched_ = 0;
  uint64_t received_ = 0;
  uint64_t content_offset_ = 0;
  uint64_t boundary_offset_ = 0;
  Text partial_;  // The start of the model, or of a line that a piece's end has cut.
};

}  // namespace rouse::proxy
