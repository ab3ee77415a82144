#pragma once

#include <string>
#include <vector>

#include "conformance/cluster/plan.h"
#include "conformance/support/harness/child.h"

// Runs this program's cases in copies of it. A command is the program with the user's flags.
namespace rouse::conformance {

// With this variable set, the program runs its cases itself, on the cluster that is already up.
inline constexpr const char* cluster_is_up_variable = "ROUSE_CLUSTER_IS_UP";

// "Suite.Case" for each that the flags select.
std::vector<std::string> selected_cases(const Arguments& command);

// Prints how each case ended, and all that a failed batch wrote. True if none failed.
[[nodiscard]] bool run_batches(const Arguments& command, const std::vector<Batch>& batches);

}  // namespace rouse::conformance
