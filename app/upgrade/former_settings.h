#pragma once

#include <vector>

#include "app/upgrade/handover.h"
#include "config/model/fwd.h"

// A new process begins with the settings that its backends were started with, and then applies the
// file. So a service that has changed or gone meanwhile is treated exactly as at a reload.
namespace rouse::app {

FormerSettings former_settings_of(const config::Service& service);

// `config`, but with the former settings of each service whose backends cannot serve the present
// ones, or that it no longer has. Throws std::runtime_error.
config::Config with_former_settings(config::Config config,
                                    const std::vector<Handover::Service>& handed);

}  // namespace rouse::app
