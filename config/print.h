#pragma once

#include <string>

#include "config/model.h"

namespace rouse::config {

// Every setting in a fixed order, as YAML that loads back to the same settings.
std::string to_yaml(Config config);

}  // namespace rouse::config
