#pragma once

#include <string>
#include <string_view>
#include <vector>

// For text of the user's that rouse shows again. A secret can be told only by its surroundings.
namespace rouse {

inline constexpr std::string_view hidden_secret = "<hidden>";

// Of a variable, a header or a flag: API_KEY, Cookie or --password, but not TOKEN_FILE.
bool names_a_secret(std::string_view name);

// Hides the password of a URL, and the value in NAME=VALUE, --NAME VALUE and "Bearer VALUE".
std::string without_secrets(std::string_view text);

// Hides, in what a program prints, the secrets that it was given in its environment. Whatever else
// it prints is meant to be read, such as a link with a token that it has made up.
class SecretFilter {
 public:
  SecretFilter() = default;
  // Each entry of `environment` is NAME=VALUE. `values` are secrets under any name.
  explicit SecretFilter(const std::vector<std::string>& environment,
                        const std::vector<std::string>& values = {});

  [[nodiscard]] std::string hide(std::string_view output) const;

 private:
  std::vector<std::string> secrets_;  // Longest first, as one may be part of another.
};

}  // namespace rouse
