#include "base/files/glob.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <stdexcept>
#include <system_error>

namespace rouse {

bool has_wildcard(std::string_view pattern) {
  return pattern.find_first_of("*?[") != std::string_view::npos;
}

bool matches_wildcard(const std::string& pattern, const std::string& name) {
  return ::fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

std::vector<std::filesystem::path> Glob::find(const std::filesystem::path& base,
                                              const std::filesystem::path& pattern) {
  std::vector<std::filesystem::path> found{base};
  bool literal = true;
  for (const std::filesystem::path& step : pattern) {
    literal = literal && !has_wildcard(step.native());
    std::vector<std::filesystem::path> next;
    for (const std::filesystem::path& folder : found) {
      if (literal || step == "..") {
        next.push_back(folder / step);
      } else {
        add_matches(folder, step, next);
      }
    }
    found = std::move(next);
  }
  std::erase_if(found, [](const std::filesystem::path& path) {
    std::error_code ignored;
    return is_directory(path, ignored);
  });
  std::ranges::sort(found);
  return found;
}

void Glob::add_matches(const std::filesystem::path& folder, const std::string& pattern,
                       std::vector<std::filesystem::path>& matches) {
  if (std::error_code ignored; is_regular_file(folder, ignored)) {
    return;
  }
  if (before_listing_) {
    before_listing_(folder, pattern);
  }
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (++entries_ > max_entries) {
      throw std::runtime_error(fmt::format("the folders have over {} entries", max_entries));
    }
    if (matches_wildcard(pattern, entry->path().filename())) {
      matches.push_back(entry->path());
    }
  }
  if (error && error != std::errc::no_such_file_or_directory &&
      error != std::errc::not_a_directory) {
    throw std::system_error(error, "cannot list " + folder.string());
  }
}

}  // namespace rouse
