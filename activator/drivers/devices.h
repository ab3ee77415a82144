#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rouse::activator {

using Devices = std::vector<std::string>;  // Out of a pool's `devices`.

struct HeldDevices {
  Devices meant;     // Of the replicas that are meant to run, whether or not they have started.
  Devices stopping;  // Of those that have not yet gone.
  // Some replica was not given its devices by rouse, and so may be using any.
  bool meant_unknown = false;
  bool stopping_unknown = false;

  void add(const std::optional<Devices>& devices, bool is_stopping) {
    if (!devices) {
      (is_stopping ? stopping_unknown : meant_unknown) = true;
    } else {
      Devices& all = is_stopping ? stopping : meant;
      all.insert(all.end(), devices->begin(), devices->end());
    }
  }

  bool operator==(const HeldDevices&) const = default;
};

}  // namespace rouse::activator
