#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text/yaml.h"
#include "config/read/source_files.h"

// The beginning of a YAML file is often valid by itself. These tell a file that could be one.
namespace rouse::app {

// What a file has: its text, its keys, its list items, and how long each value is.
class Outline {
 public:
  Outline() = default;
  Outline(const yaml::Node& root, std::string_view text);

  // Whether a key or a list item of `earlier` is missing, or a value has become shorter.
  [[nodiscard]] bool has_less_than(const Outline& earlier) const;
  // A full disk, or a writer that has died, stops anywhere, and mostly within a line. But many
  // editors write no final newline either, so that counts only along with another sign of a cut.
  [[nodiscard]] bool breaks_off(const Outline& earlier) const;

 private:
  void add(const yaml::Node& node, size_t place);
  [[nodiscard]] bool has(size_t place, size_t least_length) const;
  [[nodiscard]] bool lacks_a_place_of(const Outline& earlier) const;

  std::vector<std::pair<size_t, size_t>> lengths_;  // Sorted by the hash of each node's path.
  std::string text_;
};

// Those of the configuration file, the files that it includes, and its env files.
class Outlines {
 public:
  Outlines() = default;
  explicit Outlines(const std::vector<config::SourceFile>& sources);

  [[nodiscard]] std::set<std::filesystem::path> files() const;
  [[nodiscard]] bool lack_a_file_of(const Outlines& earlier) const;
  // These ask each file that both have.
  [[nodiscard]] bool have_less_than(const Outlines& earlier) const;
  [[nodiscard]] std::optional<std::filesystem::path> broken_off(const Outlines& earlier) const;

 private:
  std::map<std::filesystem::path, Outline> outlines_;
};

}  // namespace rouse::app
