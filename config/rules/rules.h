#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "config/diagnostics.h"
#include "config/read/reader.h"
#include "config/read/tree.h"

namespace rouse::config {

// Fills in the defaults that depend on other settings, and checks what spans several. `effective`
// is the tree that was read, and `written` the same before `defaults` was applied.
void apply_rules(Reading& reading, const Node& effective, const Node& written,
                 const SourceFiles& files, Diagnostics& diagnostics);

// The complaint about a reference to a service or a pool that is not among `all`.
template <typename Named>
std::string no_such(const std::string& kind, std::string_view name, const std::vector<Named>& all) {
  std::vector<std::string_view> names(all.size());
  std::ranges::transform(all, names.begin(), &Named::name);
  return "there is no " + kind + " " + quote(name) + suggest(name, names);
}

// Gives a route's path the form that it has in the model.
void trim_prefix(std::string& path, bool exact);

}  // namespace rouse::config
