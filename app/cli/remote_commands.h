#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "app/cli/admin_client.h"
#include "app/cli/commands.h"
#include "app/cli/exit_code.h"
#include "app/cli/service_filter.h"

namespace rouse::app {

// One of the commands that ask a running rouse, as it was typed.
struct RemoteCommand {
  Verb verb = Verb::status;
  std::optional<std::string> service;
  ServiceFilter filter;
  std::optional<std::string> admin;
  std::optional<std::string> token_file;
  std::optional<std::string> pin;
  bool json = false;
  bool watch = false;  // Or --follow.
  bool all = false;
  bool force = false;
};

// `out` and `err` are taken to be the standard streams, whose terminals decide on the looks.
ExitCode run_remote_command(const RemoteCommand& command, std::ostream& out, std::ostream& err);

// None unless the rouse that `command` would ask lists them within a moment.
std::vector<ServiceView> services_if_at_hand(const RemoteCommand& command);

}  // namespace rouse::app
