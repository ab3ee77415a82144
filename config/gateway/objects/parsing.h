#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kube/json.h"

namespace rouse::config::gateway {

template <typename Parse>
auto list_of(const kube::Json& list, const Parse& parse) {
  const std::vector<kube::Json> items = list.items();
  std::vector<std::invoke_result_t<Parse, const kube::Json&>> parsed;
  parsed.reserve(items.size());
  for (const kube::Json& item : items) {
    parsed.push_back(parse(item));
  }
  return parsed;
}

// An empty text is not an absent one: it names the core group.
inline std::string text_or(const kube::Json& json, std::string_view absent) {
  return json ? json.text() : std::string(absent);
}

// 0 unless it is one.
inline uint16_t port_in(const kube::Json& json) {
  const unsigned number = json.number().value_or(0);
  return static_cast<uint16_t>(number <= std::numeric_limits<uint16_t>::max() ? number : 0);
}

}  // namespace rouse::config::gateway
