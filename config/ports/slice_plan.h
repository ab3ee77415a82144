#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/ports/record.h"
#include "config/ports/view.h"

namespace rouse::config::ports {

struct SliceChange {
  ObjectName service;
  std::string version;           // Of the slice that it changes. Empty: there is none yet.
  std::optional<Slice> content;  // Unset: delete it.

  bool operator==(const SliceChange&) const = default;
};

// The changes after which each slice lists only replicas that listen on all of its ports. Those
// that keep calls from failing come first. It does no I/O.
std::vector<SliceChange> plan_slices(const Record& record, const View& view);

}  // namespace rouse::config::ports
