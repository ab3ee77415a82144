#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/model/driver.h"

// Env files, as Docker Compose reads them. No message quotes the file, since even what stands in
// the place of a name may be a stray line of a secret.
namespace rouse::config {

struct Dotenv {
  static constexpr size_t max_bytes = size_t{1} << 20;
  static constexpr size_t max_variables = 10'000;
  static constexpr std::string_view dollar_advice =
      R"(for a literal "$", write "$$" or put the value in single quotes)";

  struct Error {
    int line = 0;
    std::string message;
  };

  std::vector<FileVariable> variables;
  std::vector<int> lines;      // On which each of them starts.
  std::optional<Error> error;  // The first, after which the rest has no sure meaning.
};

Dotenv parse_dotenv(std::string_view text);

using FindVariable = std::function<std::optional<std::string_view>(const std::string& name)>;

struct Interpolated {
  std::string value;
  bool left_out_unset = false;  // A variable without a default was not set, and so counts as empty.
};

// Fills in a FileVariable's value: $NAME, ${NAME}, and ${NAME:-default} with its kin. Throws
// format::BadValue.
Interpolated interpolate(std::string_view value, const FindVariable& find);

}  // namespace rouse::config
