#pragma once

#include <string_view>

#include "base/text/yaml.h"
#include "config/diagnostics.h"

// Settings as they were written, before they have types.
namespace rouse::config {

using yaml::make_tree;
using yaml::max_weight;
using yaml::Node;
using yaml::Tree;

// As yaml::parse() does.
Tree parse_yaml(std::string_view text, Diagnostics& diagnostics, size_t heaviest = max_weight,
                int file = 0);

size_t weigh(const Node& node);

// `over` laid on `under`: maps merge, and anything else replaces. A null unsets a single setting,
// but leaves a map alone, since a section with every line commented out is a null too.
Tree overlay(const Tree& under, const Tree& over);

}  // namespace rouse::config
