#include "proxy/filters/headers/origin.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::proxy {

bool origin_matches(std::string_view pattern, std::string_view origin, bool wide) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) {
    return equal_ignoring_case(pattern, origin);
  }
  if (origin.size() < pattern.size()) {
    return false;
  }
  const std::string_view label = origin.substr(star, origin.size() - pattern.size() + 1);
  return equal_ignoring_case(pattern.substr(0, star), origin.substr(0, star)) &&
         equal_ignoring_case(pattern.substr(star + 1), origin.substr(star + label.size())) &&
         std::ranges::all_of(label, [wide](char c) {
           return is_alphanumeric(c) || c == '-' || (wide && c == '.');
         });
}

}  // namespace rouse::proxy
