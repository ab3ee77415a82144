#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rouse {

// The form in which paths are compared: unreserved characters decoded, and other escapes in upper
// case. It points into `path` if nothing changes, else into `storage`. Empty for a path with a
// "." or ".." segment in any spelling, which a backend could resolve to another route's path.
std::optional<std::string_view> normalize_path(std::string_view path, std::string& storage);

// The paths that lenient servers could take `path` for, in lower case and without a final slash, so
// the root is "". Servers variously merge slashes, decode once or twice, take "\" for "/", and drop
// from a segment its ";parameters", its final dots and spaces, and what follows a NUL, "?" or "#".
std::vector<std::string> lenient_readings(std::string_view path);

// For one segment of a path, or one value in a query.
std::string percent_encode(std::string_view text);
// Every valid escape decoded.
std::string percent_decode(std::string_view text);

}  // namespace rouse
