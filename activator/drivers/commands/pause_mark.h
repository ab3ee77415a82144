#pragma once

#include <filesystem>
#include <string>

namespace rouse::activator {

// Tells a rouse that starts later that a `commands` backend is paused. That one would otherwise
// resume it at once, in room of its pool that another member may have. A reboot voids the mark,
// since a container may then have been started afresh.
class PauseMark {
 public:
  // `backend` must be the same for each rouse that runs it.
  explicit PauseMark(const std::string& backend);

  [[nodiscard]] bool is_set() const;
  // Throws std::runtime_error.
  void set() const;
  void clear() const;

 private:
  std::filesystem::path link_;  // To the ID of the boot. Empty if rouse has no state folder.
};

}  // namespace rouse::activator
