#include "config/credentials/password_hash.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <optional>

#include "base/text/base64.h"
#include "base/text/text.h"

namespace rouse::config {
namespace {

using HashScheme = PasswordHash::Scheme;
using HashOrFault = std::variant<PasswordHash, std::string>;

bool is_crypt_digest(std::string_view text, size_t size) {
  return text.size() == size && std::ranges::all_of(text, [](char c) {
           return is_alphanumeric(c) || c == '.' || c == '/';
         });
}

// "SALT$DIGEST". libcrypt refuses the characters that mean something in /etc/shadow.
bool is_salt_and_digest(std::string_view text, size_t longest_salt, size_t digest_size) {
  const std::string_view salt = take_until(text, '$');
  return salt.size() <= longest_salt && salt.find_first_of("!*;\\") == std::string_view::npos &&
         std::ranges::all_of(salt, [](unsigned char c) { return c > ' ' && c <= '~'; }) &&
         is_crypt_digest(text, digest_size);
}

std::string damaged_hash(std::string_view scheme) {
  return fmt::format("has a damaged {} hash; copy all of it, and keep the shell from its \"$\"",
                     scheme);
}

HashOrFault parse_bcrypt(std::string_view text) {
  std::string_view rest = text.substr(4);
  const std::string_view digits = take_until(rest, '$');
  const auto cost = parse_number<uint32_t>(digits);
  if (digits.size() != 2 || !cost || *cost < 4 || !is_crypt_digest(rest, 53)) {
    return damaged_hash("bcrypt");
  }
  if (*cost > max_bcrypt_cost) {
    return fmt::format("has a bcrypt cost of {}, and the limit is {}", *cost, max_bcrypt_cost);
  }
  return PasswordHash{HashScheme::bcrypt, std::string(text), uint32_t{1} << *cost};
}

HashOrFault parse_sha_crypt(std::string_view text, HashScheme scheme, size_t digest_size) {
  constexpr std::string_view label = "rounds=";
  std::string_view rest = text.substr(3);
  std::optional<uint32_t> rounds = 5000;
  if (rest.starts_with(label)) {
    const std::string_view digits = take_until(rest, '$').substr(label.size());
    rounds = digits.starts_with('0') ? std::nullopt : parse_number<uint32_t>(digits);
  }
  if (!rounds || *rounds < 1000 || !is_salt_and_digest(rest, 16, digest_size)) {
    return damaged_hash("SHA-crypt");
  }
  if (*rounds > max_sha_crypt_rounds) {
    return fmt::format("has {} rounds, and the limit is {}", *rounds, max_sha_crypt_rounds);
  }
  return PasswordHash{scheme, std::string(text), *rounds};
}

HashOrFault parse_md5_crypt(std::string_view text, HashScheme scheme) {
  if (!is_salt_and_digest(text.substr(text.find('$', 1) + 1), 8, 22)) {
    return damaged_hash("MD5");
  }
  return PasswordHash{scheme, std::string(text)};
}

// The base64 of a digest and then a salt.
HashOrFault parse_sha1(std::string_view text, size_t longest_salt) {
  constexpr size_t digest_size = 20;
  const auto bytes = decode_base64(text.substr(text.find('}') + 1));
  if (!bytes || bytes->size() < digest_size || bytes->size() > digest_size + longest_salt) {
    return "has a damaged SHA-1 hash; it must be in base64";
  }
  return PasswordHash{HashScheme::sha1, std::string(text)};
}

}  // namespace

std::variant<PasswordHash, std::string> parse_password_hash(std::string_view text) {
  constexpr std::string_view plain = "{PLAIN}";
  if (text.starts_with("$2y$") || text.starts_with("$2a$") || text.starts_with("$2b$")) {
    return parse_bcrypt(text);
  }
  if (text.starts_with("$5$")) {
    return parse_sha_crypt(text, HashScheme::sha256_crypt, 43);
  }
  if (text.starts_with("$6$")) {
    return parse_sha_crypt(text, HashScheme::sha512_crypt, 86);
  }
  if (text.starts_with("$apr1$")) {
    return parse_md5_crypt(text, HashScheme::apr1);
  }
  if (text.starts_with("$1$")) {
    return parse_md5_crypt(text, HashScheme::md5_crypt);
  }
  if (text.starts_with("{SHA}")) {
    return parse_sha1(text, 0);
  }
  if (text.starts_with("{SSHA}")) {
    return parse_sha1(text, 64);
  }
  if (text.empty() || text == plain) {
    return "has no password";
  }
  if (text.starts_with(plain)) {
    return PasswordHash{HashScheme::plain, std::string(text)};
  }
  if (is_crypt_digest(text, 13)) {
    return PasswordHash{HashScheme::des_crypt, std::string(text)};
  }
  if (text.starts_with("$$")) {
    return R"(has "$$", as a Compose file escapes a hash; write each "$" once)";
  }
  if (text.starts_with('$') || text.starts_with('{')) {
    return "has a kind of hash that rouse does not read; make one with htpasswd -B";
  }
  return R"(has a bare password, or a hash whose "$" a shell has expanded; use htpasswd -B)";
}

}  // namespace rouse::config
