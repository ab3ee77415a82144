#pragma once

#include <iosfwd>
#include <string>

#include "app/cli/admin_client.h"

namespace rouse::app {

// Prints what rouse has of a service's output. With `follow` it goes on until it cannot write, even
// through an upgrade or a restart of rouse. Throws std::runtime_error.
void print_logs(AdminClient& rouse, const std::string& name, bool follow, std::ostream& out,
                std::ostream& err);

}  // namespace rouse::app
