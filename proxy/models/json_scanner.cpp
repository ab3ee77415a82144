#include "proxy/models/json_scanner.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

constexpr size_t json_escape_bytes = 6;  // \uXXXX
// No longer spelling decodes to a name within the limit.
constexpr size_t max_model_spelling = ModelMentions::max_name_bytes * json_escape_bytes;

constexpr bool is_json_space(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

constexpr bool is_json_word_part(char c) {
  return is_alphanumeric(c) || c == '-' || c == '.' || c == '+';
}

// Removes one character of a string, and decodes it if it is an escape of the form \u00XX.
char take_json_character(std::string_view& spelling) {
  if (spelling.starts_with("\\u00") && spelling.size() >= json_escape_bytes) {
    const auto code = parse_number<uint8_t>(spelling.substr(4, 2), 16);
    spelling.remove_prefix(json_escape_bytes);
    return static_cast<char>(code.value_or('?'));
  }
  const char c = spelling.front();
  spelling.remove_prefix(1);
  return c;
}

// Go matches keys in any letter case, and parsers in C may end one at a NUL.
std::optional<ModelMentions::Key> as_model_key(std::string_view spelling) {
  auto key = ModelMentions::Key::exact;
  for (const char letter : std::string_view("model")) {
    const char c = spelling.empty() ? '\0' : take_json_character(spelling);
    if (to_lower(c) != letter) {
      return std::nullopt;
    }
    if (c != letter) {
      key = ModelMentions::Key::lookalike;
    }
  }
  if (spelling.empty()) {
    return key;
  }
  if (take_json_character(spelling) == '\0') {
    return ModelMentions::Key::lookalike;
  }
  return std::nullopt;
}

}  // namespace

void JsonScanner::scan(std::string_view piece, ModelMentions& mentions) {
  received_ += piece.size();
  while (!piece.empty() && !mentions.refused()) {
    if (state_ == State::in_key || state_ == State::in_string) {
      read_string(piece, mentions);
    } else if (state_ == State::in_word) {
      read_word(piece);
    } else if (state_ == State::byte_order_mark) {
      read_byte_order_mark(piece, mentions);
    } else {
      read_token(piece, mentions);
    }
  }
}

void JsonScanner::finish(ModelMentions& mentions) const {
  const bool complete =
      depth_ == 0 && (state_ == State::comma_or_close || state_ == State::in_word);
  if (!complete && received_ > 0) {
    mentions.fail("its JSON is incomplete");
  }
}

std::string JsonScanner::encode(std::string_view model) {
  return nlohmann::json(model).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void JsonScanner::read_byte_order_mark(std::string_view& rest, ModelMentions& mentions) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  const uint64_t offset = offset_of(rest);
  if (offset < mark.size() && rest.front() == mark[offset]) {
    rest.remove_prefix(1);
  } else if (offset == 0 || offset == mark.size()) {
    state_ = State::value;
  } else {
    mentions.fail("it is not valid JSON");
  }
}

void JsonScanner::read_token(std::string_view& rest, ModelMentions& mentions) {
  const char c = rest.front();
  rest.remove_prefix(1);
  if (!is_json_space(c) && !accept(c, mentions)) {
    // UTF-16 and UTF-32 show themselves by a byte-order mark, or by the NULs around ASCII.
    const bool wide = c == '\0' || c == '\xFE' || c == '\xFF';
    mentions.fail(wide ? "it is not JSON in UTF-8" : "it is not valid JSON");
  }
}

void JsonScanner::read_string(std::string_view& rest, ModelMentions& mentions) {
  const bool is_key = state_ == State::in_key;
  const bool wanted = is_key ? depth_ == 1 : key_.has_value();
  const size_t quote = find_closing_quote(rest);
  const bool ends = quote != std::string_view::npos;
  std::string_view spelling = rest.substr(0, quote);
  rest.remove_prefix(ends ? quote + 1 : rest.size());
  if (wanted && (!ends || !partial_.empty())) {
    spelling = partial_.append(spelling.substr(0, max_model_spelling + 1 - partial_.size()));
  }
  if (!ends) {
    return;
  }
  state_ = is_key ? State::colon : State::comma_or_close;
  if (!wanted) {
    return;
  }
  if (is_key) {
    key_ = as_model_key(spelling);
  } else {
    add_model(spelling, offset_of(rest), mentions);
  }
  partial_.clear();
}

void JsonScanner::read_word(std::string_view& rest) {
  while (!rest.empty() && is_json_word_part(rest.front())) {
    rest.remove_prefix(1);
  }
  if (!rest.empty()) {
    state_ = State::comma_or_close;
  }
}

bool JsonScanner::accept(char c, ModelMentions& mentions) {
  switch (state_) {
    case State::value:
      return begin_value(c, mentions);
    case State::value_or_close:
      return close(c) || begin_value(c, mentions);
    case State::key_or_close:
      if (close(c)) {
        return true;
      }
      [[fallthrough]];
    case State::key:
      state_ = State::in_key;
      return c == '"';
    case State::colon:
      state_ = State::value;
      return c == ':';
    default:
      state_ = in_object_[depth_] ? State::key : State::value;
      return c == ',' ? depth_ > 0 : close(c);
  }
}

bool JsonScanner::begin_value(char c, ModelMentions& mentions) {
  if (c == '"') {
    state_ = State::in_string;
    return true;
  }
  if (c == '{' || c == '[') {
    if (depth_ == max_depth) {
      mentions.fail("its JSON is nested more than 1,024 deep");
      return false;
    }
    in_object_[++depth_] = c == '{';
    state_ = c == '{' ? State::key_or_close : State::value_or_close;
  } else if (is_json_word_part(c)) {
    state_ = State::in_word;
  } else {
    return false;
  }
  if (key_) {
    mentions.add(*key_, "", {});
    key_.reset();
  }
  return true;
}

bool JsonScanner::close(char c) {
  if (depth_ == 0 || c != (in_object_[depth_] ? '}' : ']')) {
    return false;
  }
  --depth_;
  state_ = State::comma_or_close;
  return true;
}

// It searches for quotes alone, and then looks back: one after an odd number of backslashes is
// escaped. So an image in base64 costs one memchr.
size_t JsonScanner::find_closing_quote(std::string_view text) {
  size_t from = escaped_ ? 1 : 0;
  while (true) {
    const size_t quote = text.find('"', from);
    const size_t end = std::min(quote, text.size());
    size_t backslashes = 0;
    while (end - backslashes > from && text[end - backslashes - 1] == '\\') {
      ++backslashes;
    }
    escaped_ = backslashes % 2 == 1;
    if (quote == std::string_view::npos || !escaped_) {
      return quote;
    }
    from = quote + 1;
  }
}

// `end` is the offset after the closing quote.
void JsonScanner::add_model(std::string_view spelling, uint64_t end, ModelMentions& mentions) {
  const ByteRange value{.offset = end - spelling.size() - 2, .size = spelling.size() + 2};
  if (spelling.size() > max_model_spelling || spelling.find('\\') == std::string_view::npos) {
    mentions.add(*key_, spelling, value);
  } else if (const auto decoded =
                 nlohmann::json::parse('"' + std::string(spelling) + '"', nullptr, false);
             decoded.is_string()) {
    mentions.add(*key_, decoded.get_ref<const std::string&>(), value);
  } else {
    mentions.fail("its `model` is not a valid JSON string");
  }
  key_.reset();
}

}  // namespace rouse::proxy
