#include "proxy/filters/access/authorization.h"

#include <cstddef>

#include "base/text/base64.h"
#include "base/text/text.h"

namespace rouse::proxy {

std::optional<std::string_view> credentials_of(std::string_view authorization,
                                               std::string_view scheme) {
  if (!equal_ignoring_case(take_until(authorization, ' '), scheme)) {
    return std::nullopt;
  }
  return trim(authorization);
}

std::optional<BasicCredentials> parse_basic_credentials(std::string_view authorization) {
  const auto encoded = credentials_of(authorization, "Basic");
  const auto decoded = encoded ? decode_base64<Text>(*encoded) : std::nullopt;
  const size_t colon = decoded ? decoded->find(':') : std::string::npos;
  if (colon == std::string::npos) {
    return std::nullopt;
  }
  return BasicCredentials{.user = decoded->substr(0, colon),
                          .password = decoded->substr(colon + 1)};
}

std::string challenge_for(std::string_view scheme, std::string_view realm) {
  std::string challenge = std::string(scheme) + " realm=\"";
  for (const char c : realm) {
    if (c == '"' || c == '\\') {
      challenge += '\\';
    }
    const bool is_control = static_cast<unsigned char>(c) < ' ' || c == '\x7f';
    challenge += is_control ? ' ' : c;
  }
  return challenge + '"';
}

}  // namespace rouse::proxy
