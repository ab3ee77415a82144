#pragma once

#include <map>
#include <string>
#include <vector>

namespace rouse::config {

// By Kubernetes' names, in cores, bytes or pieces.
using Resources = std::map<std::string, double>;
// Every backend uses one of this resource.
inline constexpr const char* backends_resource = "backends";

// Ten times 0.1 is within 1, whatever rounding has done.
inline constexpr double rounding_slack = 1e-9;
constexpr bool fits_within(double amount, double capacity) {
  return amount <= capacity * (1 + rounding_slack);
}

struct Pool {
  std::string name;
  Resources capacity;
  std::vector<std::string> devices;     // GPUs, as CUDA_VISIBLE_DEVICES names them.
  std::vector<std::string> namespaces;  // Whose annotations may choose it. See NamespacePattern.

  bool operator==(const Pool&) const = default;
};

}  // namespace rouse::config
