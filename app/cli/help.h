#pragma once

#include <string>
#include <string_view>

#include "app/cli/commands.h"

namespace rouse::app {

// Each fits a terminal of 80 columns, except for a command's forms.
std::string overview_of_commands();
std::string help_on(const Subcommand& command);

// rouse(1), in roff.
std::string man_page(std::string_view version);

}  // namespace rouse::app
