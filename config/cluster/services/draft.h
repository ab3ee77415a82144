#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "config/cluster/services/readings.h"
#include "config/cluster/services/targets.h"

namespace rouse::config {

// A target and its own settings, before its environment or its dependants have had their say.
struct ServiceDraft {
  Target* target;
  std::vector<Choice> choices;
  const ServiceReading* settings;
};

using ServiceDrafts = std::map<std::string_view, ServiceDraft>;  // By name.

}  // namespace rouse::config
