#pragma once

#include <string>
#include <vector>

#include "app/reload/setup.h"
#include "config/model/fwd.h"

// What the step from the running configuration to another means.
namespace rouse::app {

// Puts the running value back wherever only a restart can apply another, and names those settings.
// `has_cluster` tells whether credentials for one are in use.
std::vector<std::string> keep_until_restart(config::Config& config, config::Defaults& defaults,
                                            const Settings& running, bool has_cluster);

// Whether `config` adds cluster.gpu_metrics and relies on it. Without it nothing would ever sleep.
bool needs_new_gpu_metrics(const config::Config& config, const config::Defaults& defaults,
                           const config::Config& running);

// Whether the backends of some service would be replaced.
bool replaces_backends(const config::Config& before, const config::Config& after);

// "added a, b; changed c; new settings in log", where a, b and c are services. Empty if all is the
// same.
std::string describe_changes(const config::Config& before, const config::Config& after);

}  // namespace rouse::app
