#include "conformance/support/backend/options.h"

#include <cstdlib>
#include <map>
#include <optional>
#include <stdexcept>

#include "base/text/text.h"

namespace rouse::conformance {
namespace {

template <typename Integer>
Integer number_from(const std::string& text) {
  if (const auto number = parse_number<Integer>(text)) {
    return *number;
  }
  throw std::invalid_argument("not a number: " + text);
}

Duration duration_from(const std::string& text) {
  return text == "never" ? never : std::chrono::milliseconds(number_from<uint32_t>(text));
}

}  // namespace

Options parse_options(std::span<char*> arguments) {
  if (arguments.size() % 2 != 0) {
    throw std::invalid_argument("every flag takes a value");
  }
  std::map<std::string, std::string> flags;
  for (size_t i = 0; i < arguments.size(); i += 2) {
    flags[arguments[i]] = arguments[i + 1];
  }
  const auto take = [&flags](const char* flag, const char* variable, const std::string& otherwise) {
    if (const auto given = flags.extract(flag)) {
      return given.mapped();
    }
    const char* value = ::secure_getenv(variable);
    return value != nullptr ? std::string(value) : otherwise;
  };

  const Options defaults;
  Options options{
      .port = number_from<uint16_t>(take("--port", "PORT", std::to_string(defaults.port))),
      .bind = take("--bind", "BIND", defaults.bind),
      .socket = take("--socket", "SOCKET", ""),
      .listen_delay = duration_from(take("--listen-delay", "LISTEN_DELAY", "0")),
      .listen_after = take("--listen-after", "LISTEN_AFTER", ""),
      .warm_up = duration_from(take("--warm-up", "WARM_UP", "0")),
      .exit_delay = duration_from(take("--exit-delay", "EXIT_DELAY", "0")),
      .journal = take("--journal", "JOURNAL", ""),
  };
  if (!flags.empty()) {
    throw std::invalid_argument("unknown flag " + flags.begin()->first);
  }
  return options;
}

}  // namespace rouse::conformance
