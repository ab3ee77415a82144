#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kube/access.h"

namespace rouse::kube {

// Reads `files` as kubectl does: the first to name an entry wins. Without a `context` it takes the
// current one. Blocks. Throws std::runtime_error, which names the file and the entry.
Access read_kubeconfig(const std::vector<std::filesystem::path>& files,
                       const std::optional<std::string>& context);

}  // namespace rouse::kube
