#include "base/files/state_folder.h"

#include <cstdlib>
#include <utility>

namespace rouse {

std::optional<std::filesystem::path> state_folder() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_STATE_HOME", "rouse"}, std::pair{"HOME", ".local/state/rouse"}}) {
    // secure_getenv() would hide it from a binary that setcap has allowed ports 80 and 443.
    const char* base = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
    if (base != nullptr && *base == '/') {
      return std::filesystem::path(base) / below;
    }
  }
  return std::nullopt;
}

}  // namespace rouse
