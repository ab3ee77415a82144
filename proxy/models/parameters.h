#pragma once

#include <optional>
#include <string_view>

namespace rouse::proxy {

// The value of `name` among a header's parameters (`a=1; b="2"`), without its quotes but with any
// backslashes, or empty if there is none. Nothing if parsers would disagree: the list is broken, or
// has `name` twice or in RFC 2231's form (`name*`).
std::optional<std::string_view> find_parameter(std::string_view parameters, std::string_view name);

}  // namespace rouse::proxy
