#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "config/read/tree.h"

namespace rouse::config {

// The configuration file, one that it includes, or an env file.
struct SourceFile {
  std::filesystem::path path;    // As it was opened, and as messages name it.
  std::filesystem::path folder;  // Where its relative paths start.
  std::string text;
  Tree tree;  // Of an env file, a map of its variables. Null if it could not be parsed.
};

// Numbers the files for Position::file. The configuration file is the first.
class SourceFiles {
 public:
  // For settings that come from no file.
  SourceFiles(std::filesystem::path folder) : files_{{.folder = std::move(folder)}} {}
  explicit SourceFiles(SourceFile first) : files_{std::move(first)} {}

  [[nodiscard]] int next_number() const { return static_cast<int>(files_.size()); }
  void add(SourceFile file) { files_.push_back(std::move(file)); }

  [[nodiscard]] const std::filesystem::path& folder_of(Position position) const {
    return file_of(position).folder;
  }
  // "FILE:LINE:COLUMN".
  [[nodiscard]] std::string name(Position position) const;
  // For a message at `here`: "line 3", or "line 3 of FILE".
  [[nodiscard]] std::string line_of(Position there, Position here) const;

  std::vector<SourceFile> take() && { return std::move(files_); }

 private:
  [[nodiscard]] const SourceFile& file_of(Position position) const {
    return files_.at(static_cast<size_t>(position.file));
  }

  std::vector<SourceFile> files_;
};

// A file that the configuration names. Throws std::runtime_error with the cause alone.
std::string read_named_file(const std::filesystem::path& file, size_t max_bytes);

}  // namespace rouse::config
