#pragma once

#include <string_view>

namespace rouse {

// Logs as `info`, whatever `log.level` is.
void log_for_audit(std::string_view message);

}  // namespace rouse
