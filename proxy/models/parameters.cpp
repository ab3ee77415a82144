#include "proxy/models/parameters.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::proxy {
namespace {

// Removes a value and the semicolon after it.
std::optional<std::string_view> take_parameter_value(std::string_view& text) {
  text = trim(text);
  if (!text.starts_with('"')) {
    const std::string_view token = trim(take_until(text, ';'));
    if (token.find('"') != std::string_view::npos) {
      return std::nullopt;
    }
    return token;
  }
  size_t close = 1;
  while (close < text.size() && text[close] != '"') {
    close += text[close] == '\\' ? 2 : 1;
  }
  if (close >= text.size()) {
    return std::nullopt;
  }
  const std::string_view value = text.substr(1, close - 1);
  text.remove_prefix(close + 1);
  if (!trim(take_until(text, ';')).empty()) {
    return std::nullopt;
  }
  return value;
}

}  // namespace

std::optional<std::string_view> find_parameter(std::string_view parameters, std::string_view name) {
  std::optional<std::string_view> found;
  while (!parameters.empty()) {
    const size_t end = std::min(parameters.find_first_of("=;"), parameters.size());
    std::string_view key = trim(parameters.substr(0, end));
    parameters.remove_prefix(parameters.substr(end).starts_with('=') ? end + 1 : end);
    const auto value = take_parameter_value(parameters);
    if (!value || key.find('"') != std::string_view::npos) {
      return std::nullopt;
    }
    const bool extended = key.find('*') != std::string_view::npos;
    if (equal_ignoring_case(take_until(key, '*'), name)) {
      if (found || extended) {
        return std::nullopt;
      }
      found = value;
    }
  }
  return found.value_or(std::string_view());
}

}  // namespace rouse::proxy
