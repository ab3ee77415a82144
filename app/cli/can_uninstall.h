#pragma once

#include <iosfwd>

#include "app/cli/admin_client.h"
#include "app/cli/exit_code.h"

namespace rouse::app {

// Fails, and names them, while there are Services that would have no endpoint without rouse. It
// waits a while for those that are being handed back.
ExitCode check_uninstall(AdminClient& rouse, std::ostream& out, std::ostream& err);

}  // namespace rouse::app
