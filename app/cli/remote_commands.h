#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>

#include "app/cli/exit_code.h"

namespace rouse::app {

// One of the commands that ask a running rouse, as it was typed.
struct RemoteCommand {
  enum class Verb : uint8_t { status, why, wake, sleep, upgrade, can_uninstall };

  Verb verb = Verb::status;
  std::optional<std::string> service;
  std::optional<std::string> admin;
  std::optional<std::string> token_file;
  std::optional<std::string> pin;
  bool json = false;
  bool watch = false;
  bool all = false;
  bool force = false;
};

// `out` and `err` are taken to be the standard streams, whose terminals decide on the looks.
ExitCode run_remote_command(const RemoteCommand& command, std::ostream& out, std::ostream& err);

}  // namespace rouse::app
