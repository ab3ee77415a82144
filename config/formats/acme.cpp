#include "config/formats/acme.h"

#include <algorithm>

#include "base/text/text.h"

namespace rouse::config::format {
namespace {

bool is_visible_ascii_without(std::string_view text, std::string_view barred) {
  return !text.empty() && std::ranges::all_of(text, [barred](char c) {
    return c > ' ' && c <= '~' && barred.find(c) == std::string_view::npos;
  });
}

}  // namespace

std::string Email::parse(std::string_view text) {
  constexpr size_t longest = 254;
  // These would mean something in the mailto: URL that the address is sent as.
  constexpr std::string_view barred = "@,;:?&%#<>\"\\/";
  const std::string_view address = trim(text);
  std::string_view domain = address;
  const std::string_view user = take_until(domain, '@');
  if (address.size() > longest || !is_visible_ascii_without(user, barred) ||
      !is_visible_ascii_without(domain, barred)) {
    throw BadValue(text, "is not an email address such as me@example.com");
  }
  return std::string(address);
}

std::string AcmeDirectory::parse(std::string_view text) {
  constexpr size_t longest = 2048;
  constexpr std::string_view scheme = "https://";
  const std::string_view url = trim(text);
  const std::string origin = to_lower(url.substr(0, url.find_first_of("/?", scheme.size())));
  if (url.find('@') < origin.size()) {
    throw BadValue("may not have a user or a password");
  }
  if (!origin.starts_with(scheme) || origin == scheme || url.size() > longest ||
      !is_visible_ascii_without(url, "#\\\"<>")) {
    throw BadValue(text, "is not the https:// URL of an ACME directory");
  }
  return origin + std::string(url.substr(origin.size()));
}

}  // namespace rouse::config::format
