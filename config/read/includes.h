#pragma once

#include <cstddef>

#include "base/files/glob.h"
#include "config/diagnostics.h"
#include "config/read/source_files.h"
#include "config/read/tree.h"

namespace rouse::config {

inline constexpr size_t max_file_bytes = size_t{4} << 20;

// The settings of `main`, with the services and pools of each file that it includes. Those files
// are added to `files`. Null if one is unusable, since whatever needs its services would seem
// wrong.
Tree with_includes(const SourceFile& main, SourceFiles& files, Glob glob, Diagnostics& diagnostics);

}  // namespace rouse::config
