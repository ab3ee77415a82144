#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rouse {

// Takes it with or without its padding, and with no white space.
std::optional<std::string> decode_base64(std::string_view text);
std::string encode_base64(std::string_view bytes);

}  // namespace rouse
