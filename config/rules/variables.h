#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/process/invocation.h"
#include "config/diagnostics.h"
#include "config/model/driver.h"
#include "config/model/fwd.h"
#include "config/read/tree.h"

// `${NAME}` and `$PORT` in a service's variables and commands. The settings keep the references,
// and values are put in only when a command is run, so nothing that shows settings can show a
// secret.
namespace rouse::config {

// Where, as whom and with which variables a service's commands are run.
struct CommandEnvironment {
  CommandEnvironment(const Process& driver)
      : env(driver.env), files(driver.env_files), directory(driver.directory), user(driver.user) {}
  CommandEnvironment(const Commands& driver)
      : env(driver.env),
        files(driver.env_files),
        directory(driver.directory),
        user(driver.user),
        endpoint_socket(driver.endpoint.path) {}

  const std::map<std::string, std::string>& env;
  const EnvFiles& files;
  const std::filesystem::path& directory;
  const User& user;
  std::string_view endpoint_socket;  // It is the variable SOCKET, and there is then no PORT.
};

// `port` and `socket` are the variables PORT and SOCKET, unless the service defines those. A
// reference that check_variables() would refuse stays as it is written.
Invocation invocation_of(const Command& command, const CommandEnvironment& environment,
                         uint16_t port, std::string_view socket = {});

// Whether its command or its variables ask for ${SOCKET}.
bool listens_on_socket(const Process& driver);

// Whether `text` is one reference and nothing else.
bool is_variable_reference(std::string_view text);

// Reports each reference in a `process` or `commands` service that has no value. `node` is the
// service's, and `lines` has the place of each variable of its env files. `has_devices` is
// whether its pool has.
void check_variables(const Service& service, bool has_devices, const Node& node,
                     std::span<const Position> lines, Diagnostics& report);

}  // namespace rouse::config
