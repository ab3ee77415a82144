#pragma once

#include <algorithm>
#include <map>
#include <string>

namespace rouse::kube {

using Labels = std::map<std::string, std::string>;

// No label has these keys.
inline constexpr const char* name_key = "";
inline constexpr const char* everything_key = "*";

// A selector for one object of a Store.
inline Labels named(std::string name) { return {{name_key, std::move(name)}}; }

// A selector for every object of a Store.
inline Labels everything() { return {{everything_key, ""}}; }

// As for a Service, an empty selector selects nothing.
inline bool selects(const Labels& selector, const Labels& labels) {
  return !selector.empty() && std::ranges::includes(labels, selector);
}

}  // namespace rouse::kube
