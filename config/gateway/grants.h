#pragma once

#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "config/cluster/problems.h"
#include "config/gateway/objects/policies.h"

namespace rouse::config::gateway {

// What ReferenceGrants allow. It points into them.
class ReferenceGrants {
 public:
  ReferenceGrants(const std::vector<const ReferenceGrant*>& grants, Problems& problems);

  [[nodiscard]] bool allow(const Object& from, const ObjectRef& to) const;
  // The same, with the reason. It does not tell whether the object exists.
  [[nodiscard]] std::optional<Problem> objection(const Object& from, const ObjectRef& to) const;

 private:
  // The namespace and kind of the referrer, and the namespace, kind and name of the referent.
  using Entry = std::tuple<std::string_view, std::string_view, std::string_view, std::string_view,
                           std::string_view>;

  std::vector<Entry> entries_;  // Sorted.
};

}  // namespace rouse::config::gateway
