#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rouse {

bool has_wildcard(std::string_view pattern);
// As a shell matches one name: `*`, `?` and `[...]`, none of which matches a leading dot.
bool matches_wildcard(const std::string& pattern, const std::string& name);

// Finds the files that patterns match. Unlike glob(3), it tells of each folder that it is about to
// look in, so that a caller can watch it, and the work of all its searches is bounded.
class Glob {
 public:
  static constexpr size_t max_entries = 100'000;

  using OnListing =
      std::function<void(const std::filesystem::path& folder, const std::string& pattern)>;

  explicit Glob(OnListing before_listing = {}) : before_listing_(std::move(before_listing)) {}

  // Sorted by bytes, folder by folder. A relative pattern starts at `base`, which is no pattern. A
  // folder that is missing holds no match. Throws std::runtime_error if one cannot be listed.
  std::vector<std::filesystem::path> find(const std::filesystem::path& base,
                                          const std::filesystem::path& pattern);

 private:
  void add_matches(const std::filesystem::path& folder, const std::string& pattern,
                   std::vector<std::filesystem::path>& matches);

  OnListing before_listing_;
  size_t entries_ = 0;
};

}  // namespace rouse
