#pragma once

#include <optional>
#include <string_view>

// An empty hostname is any. Unlike an Ingress's, a wildcard stands for any number of labels.
namespace rouse::config::gateway {

// Whether `wide` matches every host that `narrow` does.
constexpr bool covers_host(std::string_view wide, std::string_view narrow) {
  return wide.empty() || wide == narrow ||
         (wide.starts_with("*.") && narrow.size() >= wide.size() &&
          narrow.ends_with(wide.substr(1)));
}

// What both match.
constexpr std::optional<std::string_view> common_host(std::string_view a, std::string_view b) {
  if (covers_host(a, b)) {
    return b;
  }
  if (covers_host(b, a)) {
    return a;
  }
  return std::nullopt;
}

}  // namespace rouse::config::gateway
