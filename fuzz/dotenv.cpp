#include "config/formats/dotenv.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/text/printable.h"
#include "config/formats/formats.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

std::string in_double_quotes(std::string_view value) {
  std::string quoted = "\"";
  for (const char c : value) {
    if (c == '\r' || c == '"' || c == '\\' || c == '$') {
      quoted += '\\';
    }
    quoted += c == '\r' ? 'r' : c;
  }
  return quoted + '"';
}

}  // namespace

void dotenv(std::string_view input) {
  const config::Dotenv parsed = config::parse_dotenv(input);
  if (parsed.error) {
    require(parsed.error->line > 0 && printable(parsed.error->message) == parsed.error->message,
            "an error has a line, and is printable", parsed.error->message);
    return;
  }
  require(parsed.lines.size() == parsed.variables.size() && std::ranges::is_sorted(parsed.lines),
          "each variable has its line");
  const config::FindVariable find = [](const std::string& name) {
    return name.size() == 1 ? std::optional<std::string_view>("${A}") : std::nullopt;
  };
  for (const auto& [name, written] : parsed.variables) {
    std::string value;
    try {
      value = config::interpolate(written, find).value;
    } catch (const config::format::BadValue&) {
      continue;
    }
    require(value.find('\0') == std::string::npos, "a value fits into an environment");
    const config::Dotenv again = config::parse_dotenv(name + "=" + in_double_quotes(value));
    require(again.variables.size() == 1 && again.variables[0].name == name &&
                config::interpolate(again.variables[0].value, find).value == value,
            "a variable that is written out again is read as the same", value);
  }
}

}  // namespace rouse::fuzz
