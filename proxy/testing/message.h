#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/text.h"

namespace rouse::proxy::test {

// A request or a final response, as a strict reader has found it. Both readers share no code with
// rouse's codecs, except for nghttp2's HPACK.
struct Message {
  std::string method;
  std::string target;
  unsigned status = 0;
  uint32_t stream = 0;                             // Of HTTP/2.
  std::multimap<std::string, std::string> fields;  // Names are in lower case.
  std::string body;                                // Or what has gone through its tunnel.
  bool complete = false;

  [[nodiscard]] std::string field(const std::string& name) const {
    const auto found = fields.find(name);
    return found == fields.end() ? "" : found->second;
  }
};

struct Reading {
  std::vector<Message> messages;  // Those whose head has come.
  std::string_view fault;         // Why reading stopped early.
};

inline bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return is_alphanumeric(c) || std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string::npos;
  });
}

inline bool is_field(std::string_view name, std::string_view value) {
  return is_token(name) && trim(value) == value &&
         std::ranges::none_of(value, [](char c) { return c == '\0' || c == '\r' || c == '\n'; });
}

inline bool is_target(std::string_view text) {
  return !text.empty() &&
         std::ranges::none_of(text, [](unsigned char c) { return c <= ' ' || c == 0x7F; });
}

}  // namespace rouse::proxy::test
