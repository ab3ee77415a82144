#pragma once

#include <filesystem>
#include <map>

#include "base/text/shared_text.h"
#include "config/diagnostics.h"
#include "config/read/source_files.h"
#include "config/read/tree.h"

namespace rouse::config {

// Throws std::runtime_error.
SharedText read_page(const std::filesystem::path& file);

// Reads the files that `hold.page` names, each once. It is apart from the parser, which also runs
// on an event loop, for annotations.
class PageFiles {
 public:
  static constexpr size_t max_bytes = size_t{256} << 10;

  PageFiles(const SourceFiles& files, Diagnostics& diagnostics)
      : files_(files), diagnostics_(diagnostics) {}

  // For the settings of a service, or the defaults. Empty if they name no file, or after an error.
  SharedText html_for(const Node& settings);

 private:
  const SourceFiles& files_;
  Diagnostics& diagnostics_;
  std::map<std::filesystem::path, SharedText> known_;
};

}  // namespace rouse::config
