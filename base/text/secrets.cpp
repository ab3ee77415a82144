#include "base/text/secrets.h"

#include <algorithm>
#include <array>
#include <functional>

#include "base/text/text.h"

namespace rouse {
namespace {

bool is_part_of_a_name(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

std::string_view take_front(std::string_view& text, size_t size) {
  const std::string_view front = text.substr(0, size);
  text.remove_prefix(front.size());
  return front;
}

// `rest` follows a URL's "://". The password is taken off it, with all before it, and returned.
// A user without a password may be a token.
std::string_view take_password(std::string_view& rest) {
  const size_t at = rest.substr(0, rest.find_first_of("/ \t\n")).rfind('@');
  const std::string_view user = take_front(rest, at == std::string_view::npos ? 0 : at);
  return user.substr(user.find(':') + 1);
}

// `name` follows `before`. If they begin a header with a secret, this is the size of its value.
size_t size_of_secret_header(std::string_view before, std::string_view name,
                             std::string_view rest) {
  const char opener = before.empty() ? '\n' : before.back();
  const bool is_header =
      rest.starts_with(": ") && (opener == '\n' || opener == '"' || opener == '\'');
  if (!is_header || !names_a_secret(name)) {
    return 0;
  }
  rest.remove_prefix(2);
  if (rest.starts_with('$') || rest.starts_with("Bearer ") || rest.starts_with("Basic ")) {
    return 0;  // What follows a scheme is hidden in its turn.
  }
  const std::array ends{opener, '\n'};
  return std::min(rest.find_first_of({ends.data(), ends.size()}), rest.size());
}

// How much of `rest` stands between `name` and its secret value. 0 if it has none.
size_t gap_before_secret(std::string_view name, std::string_view rest) {
  if (rest.starts_with(": ")) {
    return equal_ignoring_case(name, "cookie") || equal_ignoring_case(name, "x-api-key") ? 2 : 0;
  }
  if (rest.starts_with(' ')) {
    const bool is_scheme = equal_ignoring_case(name, "bearer") || name == "Basic";
    return is_scheme || (name.starts_with("--") && !rest.starts_with(" -") && names_a_secret(name))
               ? 1
               : 0;
  }
  return rest.starts_with('=') && names_a_secret(name) ? 1 : 0;
}

// A variable's reference is left, and a quote that is never closed takes all the rest.
size_t size_of_secret(std::string_view rest) {
  if (rest.starts_with('$') || rest.starts_with("\"$")) {
    return 0;
  }
  if (rest.starts_with('"') || rest.starts_with('\'')) {
    return std::min(rest.find(rest.front(), 1), rest.size()) + 1;
  }
  return std::min(rest.find_first_of(" \t\n&\"'"), rest.size());
}

}  // namespace

bool names_a_secret(std::string_view name) {
  constexpr std::array secrets{"auth",   "authorization", "cookie", "credential", "credentials",
                               "dsn",    "key",           "keys",   "pass",       "passphrase",
                               "passwd", "password",      "secret", "token"};
  constexpr std::array quota{"dir", "file", "path", "sock"};
  std::string words = to_lower(name) + '_';
  std::ranges::replace_if(words, [](char c) { return !is_alphanumeric(c); }, '_');
  const auto ends_a_word = [&words](const std::string& word) {
    return words.find(word + '_') != std::string::npos;
  };
  const auto ends_the_name = [&words](const std::string& word) {
    return words.ends_with('_' + word + '_');
  };
  return std::ranges::any_of(secrets, ends_a_word) && std::ranges::none_of(quota, ends_the_name);
}

std::string without_secrets(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto name_size = std::ranges::find_if_not(text, is_part_of_a_name) - text.begin();
    const std::string_view name = take_front(text, static_cast<size_t>(name_size));
    const size_t header_value = size_of_secret_header(shown, name, text);
    shown += name;
    if (text.starts_with("://")) {
      shown += take_front(text, 3);
      const std::string_view rest = text;
      const std::string_view password = take_password(text);
      shown += rest.substr(0, rest.size() - text.size() - password.size());
      shown += password.empty() ? "" : hidden_secret;
    } else if (header_value > 0) {
      shown.append(take_front(text, 2)).append(hidden_secret);
      text.remove_prefix(header_value);
    } else if (const size_t gap = gap_before_secret(name, text)) {
      shown += take_front(text, gap);
      shown += take_front(text, size_of_secret(text)).empty() ? "" : hidden_secret;
    } else {
      shown += take_front(text, 1);
    }
  }
  return shown;
}

SecretFilter::SecretFilter(const std::vector<std::string>& environment,
                           const std::vector<std::string>& values) {
  const auto add = [this](std::string_view value) {
    constexpr size_t shortest = 8;  // A value such as "true" or "none" is in all kinds of output.
    while (!value.empty()) {        // Output comes line by line, and a key has several.
      if (const std::string_view line = trim(take_until(value, '\n')); line.size() >= shortest) {
        secrets_.emplace_back(line);
      }
    }
  };
  std::ranges::for_each(values, add);
  for (std::string_view value : environment) {
    if (!names_a_secret(take_until(value, '='))) {
      const size_t url = value.find("://");
      value.remove_prefix(url == std::string_view::npos ? value.size() : url + 3);
      value = take_password(value);
    }
    add(value);
  }
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

std::string SecretFilter::hide(std::string_view output) const {
  std::string shown(output);
  for (const std::string& secret : secrets_) {
    for (size_t at = shown.find(secret); at != std::string::npos;
         at = shown.find(secret, at + hidden_secret.size())) {
      shown.replace(at, secret.size(), hidden_secret);
    }
  }
  return shown;
}

}  // namespace rouse
