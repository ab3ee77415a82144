#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace rouse {

// The form in which paths are compared: unreserved characters decoded, and other escapes in upper
// case. It points into `path` if nothing changes, else into `storage`. Empty for a path with a
// "." or ".." segment in any spelling, which a backend could resolve to another route's path.
std::optional<std::string_view> normalize_path(std::string_view path, std::string& storage);

// For one segment of a path, or one value in a query.
std::string percent_encode(std::string_view text);
// Every valid escape decoded.
std::string percent_decode(std::string_view text);

}  // namespace rouse
