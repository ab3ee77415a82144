#pragma once

#include <iosfwd>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "app/cli/remote_commands.h"
#include "config/load/load.h"

namespace rouse::app {

struct Arguments {
  bool check_only = false;
  bool show_secrets = false;
  std::optional<std::string> file;
  std::optional<std::string> ingresses;  // A file of them to check, or "-".
  config::Flags flags;                   // Used in place of a file if it has a command.
  std::optional<RemoteCommand> remote;
};

struct BadUsage : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Unset if they ask only for some text, which it has printed on `out`. Throws BadUsage.
std::optional<Arguments> parse_arguments(const std::vector<std::string>& arguments,
                                         std::string_view version, std::ostream& out);

}  // namespace rouse::app
