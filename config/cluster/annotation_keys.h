#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/schema/marks.h"

// What an annotation is for, or was most likely meant for. A key is without "rouse/", and a path is
// a setting's, from the service.
namespace rouse::config {

std::string_view section_of(std::string_view path);
bool lies_within(std::string_view path, std::string_view section);
Marks marks_of(std::string_view path);

// Without those that lie within another.
const std::vector<std::string_view>& settings_open_to_tenants();

// The key itself, but "routes.regex" for "regex", and so on for what else a route matches by.
std::string setting_of(std::string_view key, std::string_view value);

// Otherwise the value is YAML.
bool is_plain_text(std::string_view path, std::string_view value);

// For a path that no annotation can set: "; " and what to write instead, or nothing.
std::string advice_on(std::string_view path);

// These three allow for misspellings.

// Whether it binds routes rather than a service.
bool is_route_option(std::string_view key, std::string_view value = {});
// Whether leaving it out could let in requests that it was to keep out.
bool may_restrict_access(std::string_view key, std::string_view value);
// Whether no backend stops sooner if it is left out.
bool is_harmless_to_lose(std::string_view key, std::string_view value);

}  // namespace rouse::config
