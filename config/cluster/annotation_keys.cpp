#include "config/cluster/annotation_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "base/text/text.h"
#include "config/diagnostics.h"

namespace rouse::config {
namespace {

constexpr std::string_view path_of_routes = "routes.";
constexpr std::array<std::string_view, 4> matcher_keys{"regex", "methods", "query", "model"};

// rouse's own words for keeping clients out, and those of other proxies.
constexpr std::array<std::string_view, 19> guarding_words{
    "allow",     "deny",      "auth",      "basic",       "keys",     "forward", "certificate",
    "whitelist", "blacklist", "blocklist", "htpasswd",    "password", "login",   "mtls",
    "regex",     "methods",   "query",     "passthrough", "model"};

bool has_a_guarding_word(std::string_view key) {
  std::string words = to_lower(key);
  std::ranges::replace_if(words, [](char c) { return !is_alphanumeric(c); }, '.');
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view written = take_until(rest, '.');
    if (std::ranges::any_of(guarding_words, [written](std::string_view word) {
          return written.starts_with(word) || written.ends_with(word) ||
                 is_misspelling_of(written, word);
        })) {
      return true;
    }
  }
  return false;
}

// Empty if it is near none.
std::string_view section_meant_by(std::string_view key) {
  const std::string_view written = section_of(key);
  if (service_settings().contains(written)) {
    return written;
  }
  std::string_view meant;
  for (const auto& [path, marks] : service_settings()) {
    // In doubt, it is not taken for a route option, which is harmless to lose.
    if (section_of(path) == path && is_misspelling_of(written, path) &&
        (meant.empty() || !marks.route_option)) {
      meant = path;
    }
  }
  return meant;
}

}  // namespace

std::string_view section_of(std::string_view path) { return take_until(path, '.'); }

bool lies_within(std::string_view path, std::string_view section) {
  return path.starts_with(section) &&
         (path.size() == section.size() || path[section.size()] == '.');
}

Marks marks_of(std::string_view path) {
  const auto found = service_settings().find(path);
  return found == service_settings().end() ? Marks{} : found->second;
}

const std::vector<std::string_view>& settings_open_to_tenants() {
  static const auto all = [] {
    std::vector<std::string_view> open;
    for (const auto& [path, marks] : service_settings()) {
      if (marks.tenant && (open.empty() || !lies_within(path, open.back()))) {
        open.emplace_back(path);
      }
    }
    return open;
  }();
  return all;
}

std::string setting_of(std::string_view key, std::string_view value) {
  // A service has a `tls` too, which is a map.
  const bool is_tls_mode = key == "tls" && (is_misspelling_of(trim(value), "terminate") ||
                                            to_lower(trim(value)).starts_with("pass"));
  const bool of_route = is_tls_mode || std::ranges::count(matcher_keys, section_of(key)) > 0;
  return fmt::format("{}{}", of_route ? path_of_routes : "", key);
}

bool is_plain_text(std::string_view path, std::string_view value) {
  const std::string_view text = trim(value);
  if (text == "null") {
    return false;
  }
  switch (marks_of(path).spelling) {
    case Spelling::text:
      return true;
    case Spelling::list_or_text:
      return !text.starts_with('[') && !text.starts_with("- ") && !text.starts_with('"') &&
             !text.starts_with('\'');
    default:
      return marks_of(path.substr(0, path.rfind('.'))).spelling == Spelling::text_entries &&
             !service_settings().contains(path);
  }
}

std::string advice_on(std::string_view path) {
  if (path == "intercept") {
    return "; put it into the Service's spec.selector";
  }
  if (section_of(path) == "resources" || lies_within(path, "doze.resources")) {
    return "; a pool counts what the pods request";
  }
  if (path == "doze.pause.command" || path == "doze.resume.command") {
    return R"(; use "post")";
  }
  if (!service_settings().contains(path)) {
    std::vector<std::string_view> keys(matcher_keys.begin(), matcher_keys.end());
    std::ranges::copy_if(settings_open_to_tenants(), std::back_inserter(keys),
                         [](std::string_view open) { return !open.starts_with(path_of_routes); });
    return suggest(path, keys);
  }
  for (const auto& [file, secret] :
       {std::pair<std::string_view, std::string_view>{".file", ".secret"}, {".ca", ".ca_secret"}}) {
    if (path.ends_with(file)) {
      return fmt::format("; name a Secret in {}{}", path.substr(0, path.size() - file.size()),
                         secret);
    }
  }
  return {};
}

bool is_route_option(std::string_view key, std::string_view value) {
  return may_restrict_access(key, value) || marks_of(section_meant_by(key)).route_option;
}

bool may_restrict_access(std::string_view key, std::string_view value) {
  const std::string setting = setting_of(key, value);
  const std::string_view section = section_meant_by(setting);
  if (section == "routes" || section == "allow" || section == "deny" || section == "auth") {
    return true;
  }
  // "cors.allow_origins" is a slip within cors, but "tls.client_certificate" is meant as auth.
  return (section.empty() || section == "tls") && !service_settings().contains(key) &&
         !key.starts_with("cors") && has_a_guarding_word(key);
}

bool is_harmless_to_lose(std::string_view key, std::string_view value) {
  return is_route_option(key, value) ||
         std::ranges::any_of(service_settings(), [key](const auto& setting) {
           return setting.second.harmless && lies_within(key, setting.first);
         });
}

}  // namespace rouse::config
