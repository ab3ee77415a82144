#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "config/diagnostics.h"
#include "config/model/driver.h"
#include "config/read/source_files.h"

namespace rouse::config {

// Reads the files that `env_file` names, each once, and adds them to `files`.
class EnvFileReader {
 public:
  EnvFileReader(SourceFiles& files, Diagnostics& diagnostics)
      : files_(files), diagnostics_(diagnostics) {}

  // Gives `named` its variables, except any called `left_out`, and returns the place of each. Unset
  // after an error. `node` is the service's, and `setting` the path of `env_file` in it.
  std::optional<std::vector<Position>> fill(EnvFiles& named, const Node& node,
                                            std::string_view setting, std::string_view left_out);

 private:
  struct Parsed {
    std::vector<FileVariable> variables;
    std::vector<Position> places;
    size_t weight = 0;
  };

  std::optional<Parsed> read(const std::filesystem::path& file, Position position,
                             std::string_view setting);

  SourceFiles& files_;
  Diagnostics& diagnostics_;
  std::map<std::filesystem::path, std::optional<Parsed>> known_;
  size_t weight_ = 0;  // Of every service's copy.
};

}  // namespace rouse::config
