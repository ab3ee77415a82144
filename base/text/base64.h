#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rouse {

// Each group of four gives three bytes, and padding gives zeros. False if it is not base64.
bool decode_base64_groups(std::string_view groups, std::span<char> bytes);

// Takes it with or without its padding, and with no white space. A request uses a pooled String.
template <typename String = std::string>
std::optional<String> decode_base64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  if (text.size() % 4 == 1 || text.find('=') != std::string_view::npos) {
    return std::nullopt;
  }
  String groups(text);
  groups.resize((text.size() + 3) / 4 * 4, '=');
  String bytes(groups.size() / 4 * 3, '\0');
  if (!decode_base64_groups(groups, bytes)) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

std::string encode_base64(std::string_view bytes);

}  // namespace rouse
