#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/memory/buffer.h"

// The values of Authorization and WWW-Authenticate (RFC 9110, 11; RFC 7617).
namespace rouse::proxy {

// What follows `scheme`, which may be in any letter case. Nothing if the value has another.
std::optional<std::string_view> credentials_of(std::string_view authorization,
                                               std::string_view scheme);

struct BasicCredentials {
  Text user;
  Text password;
};

std::optional<BasicCredentials> parse_basic_credentials(std::string_view authorization);

// `Basic realm="..."`, for a realm of any text.
std::string challenge_for(std::string_view scheme, std::string_view realm);

}  // namespace rouse::proxy
