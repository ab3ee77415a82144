#include "activator/drivers/commands/pause_mark.h"

#include <fmt/core.h>

#include <stdexcept>
#include <system_error>

#include "base/files/file.h"
#include "base/files/state_folder.h"
#include "base/text/stable_hash.h"

namespace rouse::activator {
namespace {

std::filesystem::path id_of_boot() { return read_token_file("/proc/sys/kernel/random/boot_id"); }

}  // namespace

PauseMark::PauseMark(const std::string& backend) {
  if (const auto state = state_folder()) {
    link_ = *state / "paused/v1" / fmt::format("{:08x}", stable_hash(backend));
  }
}

bool PauseMark::is_set() const {
  try {
    return read_symlink(link_) == id_of_boot();
  } catch (const std::runtime_error&) {
    return false;
  }
}

// A link is made in one step, so no rouse finds half of it.
void PauseMark::set() const {
  if (link_.empty()) {
    throw std::runtime_error("set XDG_STATE_HOME or HOME");
  }
  create_directories(link_.parent_path());
  clear();
  create_symlink(id_of_boot(), link_);
}

void PauseMark::clear() const {
  std::error_code ignored;
  std::filesystem::remove(link_, ignored);
}

}  // namespace rouse::activator
