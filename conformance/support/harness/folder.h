#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/non_copyable.h"

namespace rouse::conformance {

// A temporary folder, which goes with all that is in it.
class Folder : NonCopyable {
 public:
  Folder();
  ~Folder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  void write(const std::string& name, std::string_view content) const;
  // Empty if there is no such file yet.
  [[nodiscard]] std::string read(const std::string& name) const;

 private:
  std::filesystem::path path_;
};

}  // namespace rouse::conformance
