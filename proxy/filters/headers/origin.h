#pragma once

#include <string_view>

namespace rouse::proxy {

// Whether a browser's Origin is `pattern`, which is in lower case. In "https://*.a.test", the star
// stands for one label of a host, as it does in a route, or if `wide` for any number.
bool origin_matches(std::string_view pattern, std::string_view origin, bool wide = false);

}  // namespace rouse::proxy
