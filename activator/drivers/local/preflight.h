#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/model/driver.h"
#include "config/model/fwd.h"
#include "config/rules/variables.h"

// Finds the commands that are bound to fail, without running them. All of this reads the disk.
namespace rouse::activator {

inline constexpr const char* interpreter_advice =
    "a script must start with #! and an interpreter that exists, without a byte-order mark or CRLF";

// "cannot run ./app: No such file or directory", or nothing if its folder and program are there. A
// string is judged only if it is one plain command, since anything more may make what it needs.
std::optional<std::string> why_cannot_run(const config::Command& command,
                                          const config::CommandEnvironment& environment);

// A line for each such command: "web: process.command: cannot run ./app: ...". They are warnings,
// since a program may be built or installed later, and the other services work without it.
std::vector<std::string> missing_programs(const config::Config& config);

// A line for each `user` that this process may not run commands as.
std::vector<std::string> missing_rights(const config::Config& config);

}  // namespace rouse::activator
