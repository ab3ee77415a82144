#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/models/mentions.h"

namespace rouse::proxy {

// Finds the top-level `model` of a JSON text in UTF-8. It checks the structure, so that no parser
// finds a key where this finds none. What is inside other strings, and how numbers and words are
// spelt, is for the backend to judge: Python, for one, writes and reads NaN.
class JsonScanner {
 public:
  static constexpr size_t max_depth = 1024;

  void scan(std::string_view piece, ModelMentions& mentions);
  void finish(ModelMentions& mentions) const;

  static std::string encode(std::string_view model);

 private:
  // What comes next, or what the scanner is inside.
  enum class State : uint8_t {
    byte_order_mark,
    value,
    value_or_close,
    key,
    key_or_close,
    colon,
    comma_or_close,
    in_key,
    in_string,
    in_word,
  };

  // Each of these consumes some of `rest`, or changes the state.
  void read_byte_order_mark(std::string_view& rest, ModelMentions& mentions);
  void read_token(std::string_view& rest, ModelMentions& mentions);
  void read_string(std::string_view& rest, ModelMentions& mentions);
  void read_word(std::string_view& rest);

  // These return whether the grammar allows `c`.
  bool accept(char c, ModelMentions& mentions);
  bool begin_value(char c, ModelMentions& mentions);
  bool close(char c);

  size_t find_closing_quote(std::string_view text);
  void add_model(std::string_view spelling, uint64_t end, ModelMentions& mentions);
  [[nodiscard]] uint64_t offset_of(std::string_view rest) const { return received_ - rest.size(); }

  State state_ = State::byte_order_mark;
  bool escaped_ = false;                   // The last piece ended with an escape's backslash.
  std::optional<ModelMentions::Key> key_;  // Set from a `model` key until its value is read.
  size_t depth_ = 0;
  uint64_t received_ = 0;
  std::bitset<max_depth + 1> in_object_;  // By depth.
  std::string partial_;                   // The start of a key or model that a piece's end has cut.
};

}  // namespace rouse::proxy
