#include "base/text/url_path.h"

#include <fmt/core.h>

#include <cstdint>

#include "base/text/text.h"

namespace rouse {
namespace {

struct Character {
  char value;
  bool escaped;
};

Character take_character(std::string_view& text) {
  if (text.size() >= 3 && text.front() == '%') {
    if (const auto byte = parse_number<uint8_t>(text.substr(1, 2), 16)) {
      text.remove_prefix(3);
      return {.value = static_cast<char>(*byte), .escaped = true};
    }
  }
  const char value = text.front();
  text.remove_prefix(1);
  return {.value = value, .escaped = false};
}

bool is_unreserved(char c) {
  return is_alphanumeric(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

std::string escape_of(char c) { return fmt::format("%{:02X}", static_cast<uint8_t>(c)); }

bool has_dot_segment(std::string_view path) {
  size_t dots = 0;
  size_t length = 0;
  const auto only_dots = [&] { return dots == length && (dots == 1 || dots == 2); };
  while (!path.empty()) {
    const char c = take_character(path).value;
    if (c != '/' && c != '\\' && c != ';') {
      dots += c == '.' ? 1 : 0;
      ++length;
    } else if (only_dots()) {
      return true;
    } else {
      dots = length = 0;
    }
  }
  return only_dots();
}

}  // namespace

std::optional<std::string_view> normalize_path(std::string_view path, std::string& storage) {
  if (has_dot_segment(path)) {
    return std::nullopt;
  }
  if (path.find('%') == std::string_view::npos) {
    return path;
  }
  storage.clear();
  while (!path.empty()) {
    const auto [value, escaped] = take_character(path);
    // A stray "%" left bare could join what is decoded after it into a new escape.
    if (value == '%' || (escaped && !is_unreserved(value))) {
      storage += escape_of(value);
    } else {
      storage += value;
    }
  }
  return storage;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    encoded += is_unreserved(c) ? std::string(1, c) : escape_of(c);
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    decoded += take_character(text).value;
  }
  return decoded;
}

}  // namespace rouse
