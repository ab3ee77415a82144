#include "conformance/support/harness/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rouse::conformance {

Json parse_json(std::string_view text) {
  const nlohmann::json leaves = nlohmann::json::parse(text).flatten();
  Json json;
  for (const auto& [pointer, value] : leaves.items()) {
    std::string path = pointer.empty() ? pointer : pointer.substr(1);
    std::ranges::replace(path, '/', '.');
    json[path] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return json;
}

}  // namespace rouse::conformance
