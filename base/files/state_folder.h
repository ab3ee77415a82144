#pragma once

#include <filesystem>
#include <optional>

namespace rouse {

// For what outlasts a restart: $XDG_STATE_HOME/rouse, or else ~/.local/state/rouse. It need not
// exist. Unset if the environment names neither.
std::optional<std::filesystem::path> state_folder();

}  // namespace rouse
