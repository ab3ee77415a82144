#pragma once

#include <optional>

namespace rouse::activator {

// A supervisor is the parent of one backend's command, and adopts every orphan among its
// descendants. It ends them all when rouse says so or dies, and exits when none is left.
//
// It is rouse's own program under another name, so main() calls this first, and returns the exit
// status if there is one. The same goes for the relay in output_relay.h.
std::optional<int> run_supervisor_if_asked(int argc, char** argv);

}  // namespace rouse::activator
