#pragma once

#include <cstdint>
#include <unordered_set>

#include "config/diagnostics.h"
#include "config/model/config.h"
#include "config/read/source_files.h"
#include "config/read/tree.h"

namespace rouse::config {

// Annotations lie over the file's defaults, and may name Secrets.
enum class Source : uint8_t { file, annotations };

// What was read from a tree. Services and list items stand in the order of their nodes, even those
// with errors, so that the rules can find each one's place in the file.
struct Reading {
  Config config;
  std::unordered_set<const Node*> faulty;  // The nodes with an error in or below them.
  Source source = Source::file;
};

// Checks each setting by itself. `root` has had its defaults applied.
Reading read_config(const Node& root, const SourceFiles& files, Diagnostics& diagnostics,
                    Source source = Source::file);

// Checks `defaults` as it stands, so that an error shows even if no service inherits it.
Service check_defaults(const Node& defaults, const SourceFiles& files, Diagnostics& diagnostics,
                       Source source = Source::file);

}  // namespace rouse::config
