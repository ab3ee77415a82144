#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/text/shared_text.h"
#include "config/cluster/routing.h"

namespace rouse::config {

// A Secret and what it is needed for, which decides what is kept of it.
struct SecretUse {
  enum class Purpose : uint8_t {
    key_pair,
    htpasswd,
    user_map,  // Each key is a user, and its value that user's hash.
    key_list,
    authorities,
    config_map_authorities,  // The same, of a ConfigMap in place of a Secret.
  };

  std::string namespace_name;
  std::string name;
  Purpose purpose = Purpose::key_pair;

  auto operator<=>(const SecretUse&) const = default;
};

// What came of looking for a Secret. The messages go on from its name, as "does not exist" does,
// and never quote a value.
struct SecretState {
  std::shared_ptr<const KeyPair> key_pair;  // The last one that was sound.
  std::optional<SharedText> text;           // For the other purposes, unless there is a fault.
  std::string fault;
  bool refused = false;  // The fault is that rouse may not read it, so it may well be sound.
  std::vector<std::string> warnings;

  [[nodiscard]] bool is_known() const { return key_pair || text || !fault.empty(); }
};

using SecretStates = std::map<SecretUse, SecretState>;

}  // namespace rouse::config
