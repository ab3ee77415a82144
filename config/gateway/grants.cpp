#include "config/gateway/grants.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstddef>
#include <map>

#include "config/gateway/limits.h"

namespace rouse::config::gateway {

ReferenceGrants::ReferenceGrants(const std::vector<const ReferenceGrant*>& grants,
                                 Problems& problems) {
  std::map<std::string_view, size_t> counts;
  for (const ReferenceGrant* grant : oldest_first(grants)) {
    size_t& count = counts[grant->namespace_name];
    const size_t pairs = grant->from.size() * grant->to.size();
    if (count + pairs > most_grants_of_a_namespace) {
      problems.add(grant->reference(), "TooMany",
                   fmt::format("it grants nothing: a namespace may have {} pairs of from and to",
                               most_grants_of_a_namespace));
      continue;
    }
    count += pairs;
    for (const ReferenceGrant::From& from : grant->from) {
      for (const ObjectRef& to : grant->to) {
        entries_.emplace_back(from.namespace_name, from.kind, grant->namespace_name, to.kind,
                              to.name);
      }
    }
  }
  std::ranges::sort(entries_);
}

bool ReferenceGrants::allow(const Object& from, const ObjectRef& to) const {
  const auto has = [&](std::string_view name) {
    return std::ranges::binary_search(
        entries_, Entry(from.namespace_name, name_of(from.kind), to.namespace_name, to.kind, name));
  };
  return from.namespace_name == to.namespace_name || has({}) || has(to.name);
}

std::optional<Problem> ReferenceGrants::objection(const Object& from, const ObjectRef& to) const {
  if (allow(from, to)) {
    return std::nullopt;
  }
  return Problem{.reason = "RefNotPermitted",
                 .message = fmt::format("no ReferenceGrant opens {} to the {}s of this namespace",
                                        to.text(), name_of(from.kind))};
}

}  // namespace rouse::config::gateway
