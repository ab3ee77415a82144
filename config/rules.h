#pragma once

#include <filesystem>

#include "config/diagnostics.h"
#include "config/reader.h"
#include "config/tree.h"

namespace rouse::config {

// Fills in the defaults that depend on other settings, and checks what spans several. `effective`
// is the tree that was read, and `written` the same before `defaults` was applied.
void apply_rules(Reading& reading, const Node& effective, const Node& written,
                 const std::filesystem::path& folder, Diagnostics& diagnostics);

}  // namespace rouse::config
