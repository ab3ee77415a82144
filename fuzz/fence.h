#pragma once

#include <filesystem>
#include <string>
#include <system_error>

#include "base/files/file.h"

namespace rouse::fuzz {

inline void refuse_outside(const std::filesystem::path& folder, const std::filesystem::path& file) {
  if (!file.string().starts_with((folder / "").string()) ||
      file.string().find("..", folder.string().size()) != std::string::npos) {
    throw std::system_error(std::make_error_code(std::errc::permission_denied));
  }
}

// While the result lives, a file that an input names can be read only if it lies in `folder`.
inline ReadObserver fence_reads_into(const std::filesystem::path& folder) {
  return ReadObserver(
      [folder](const std::filesystem::path& file) { refuse_outside(folder, file); });
}

}  // namespace rouse::fuzz
