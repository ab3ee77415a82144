#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "activator/drivers/devices.h"
#include "config/model/devices.h"
#include "config/model/driver.h"

namespace rouse::activator {

// A driver's settings, with the variables by which a backend sees just those devices.
template <typename Settings>
Settings with_visible_devices(Settings settings, const std::optional<Devices>& devices) {
  const auto has_own = [&settings](const char* name) {
    return settings.env.contains(name) ||
           std::ranges::count(settings.env_files.variables, name, &config::FileVariable::name) > 0;
  };
  if (!devices || (devices->empty() && has_own(config::devices_variable))) {
    return settings;
  }
  settings.env[config::devices_variable] = fmt::to_string(fmt::join(*devices, ","));
  // Otherwise CUDA numbers the fastest card 0, whatever nvidia-smi says.
  settings.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
  return settings;
}

}  // namespace rouse::activator
