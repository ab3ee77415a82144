#pragma once

#include <string>
#include <vector>

#include "app/cli/exit_code.h"
#include "config/load/load.h"

namespace rouse::app {

// `rouse run`: serves until a signal, and returns the code to exit with. An upgrade starts the
// next process with the same `arguments`, which begin with the program's name.
ExitCode serve(config::Loaded loaded, std::vector<std::string> arguments);

}  // namespace rouse::app
