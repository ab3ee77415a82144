#pragma once

#include <set>
#include <string>

namespace rouse::config {

// The Services that have an EndpointSlice of rouse's, by uid.
struct SliceHolders {
  // This installation's. One that has lost its key is still served, as `leaving`.
  std::set<std::string> own;
  // Another installation's, which alone sees their calls, and so alone may put them to sleep.
  std::set<std::string> foreign;

  bool operator==(const SliceHolders&) const = default;
};

}  // namespace rouse::config
