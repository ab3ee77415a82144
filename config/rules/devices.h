#pragma once

#include "config/diagnostics.h"
#include "config/read/reader.h"
#include "config/read/tree.h"

namespace rouse::config {

// The rules for the pools that have `devices`, and for their members.
void check_devices(const Reading& reading, const Node& effective, Diagnostics& diagnostics);

}  // namespace rouse::config
