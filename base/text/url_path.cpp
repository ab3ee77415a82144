#include "base/text/url_path.h"

#include <fmt/core.h>

#include <cstdint>
#include <utility>

#include "base/text/text.h"

namespace rouse {
namespace {

using namespace std::string_view_literals;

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

// A server may drop parameters before or after it recognises each of these as a separator.
enum Separator : uint8_t {
  escaped_slash = 1,
  backslash = 2,
  escaped_backslash = 4,
  all_separators = 7
};

void add_segment(std::string& reading, std::string_view segment) {
  segment = segment.substr(0, segment.find_first_of("\0?#"sv));
  segment = segment.substr(0, segment.find_last_not_of(" \t\r\n") + 1);
  if (segment == "..") {
    reading.resize(std::min(reading.rfind('/'), reading.size()));
  } else if (const size_t last = segment.find_last_not_of(". "); last != std::string_view::npos) {
    reading.append(1, '/').append(segment.substr(0, last + 1));
  }
}

std::string lenient_reading(std::string_view path, unsigned ending_parameters) {
  std::string reading;
  std::string segment;
  bool in_parameters = false;
  while (!path.empty()) {
    const auto [value, escaped] = take_character(path);
    if (value == '/' || value == '\\') {
      const unsigned of_backslash = escaped ? escaped_backslash : backslash;
      const unsigned separator = value == '/' ? unsigned{escaped_slash} : of_backslash;
      if (!in_parameters || (value == '/' && !escaped) || (ending_parameters & separator) != 0) {
        add_segment(reading, std::exchange(segment, {}));
        in_parameters = false;
      }
    } else if (value == ';') {
      in_parameters = true;
    } else if (!in_parameters) {
      segment += to_lower(value);
    }
  }
  add_segment(reading, segment);
  return reading;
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

std::vector<std::string> lenient_readings(std::string_view path) {
  std::vector<std::string> readings;
  const std::string decoded = percent_decode(path);
  const unsigned first =
      decoded.find_first_of(";%") == std::string::npos ? unsigned{all_separators} : 0;
  for (unsigned separators = first; separators <= all_separators; ++separators) {
    readings.push_back(lenient_reading(path, separators));
    if (decoded.find('%') != std::string::npos) {
      readings.push_back(lenient_reading(decoded, separators));
    }
  }
  return readings;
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
