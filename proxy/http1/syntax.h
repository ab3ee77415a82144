#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/text/text.h"

// The classes of bytes in RFC 9110's grammar.
namespace rouse::proxy::http1 {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

constexpr bool is_control(char c) {
  return (static_cast<uint8_t>(c) < ' ' && c != '\t') || c == 0x7f;
}

inline constexpr auto tchars = [] {
  std::array<bool, 256> table{};
  for (char c = '!'; c <= '~'; ++c) {
    table.at(static_cast<uint8_t>(c)) =
        is_alphanumeric(c) || std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
  }
  return table;
}();

// Whether it may be part of a token, such as a method or a field's name.
constexpr bool is_tchar(char c) { return tchars[static_cast<uint8_t>(c)]; }

// Removes the bytes at the start of `text` that `belongs` accepts, and returns them.
constexpr std::string_view take_while(std::string_view& text, auto belongs) {
  size_t size = 0;
  while (size < text.size() && belongs(text[size])) {
    ++size;
  }
  const std::string_view taken = text.substr(0, size);
  text.remove_prefix(size);
  return taken;
}

}  // namespace rouse::proxy::http1
