#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/non_copyable.h"
#include "config/route_set.h"

namespace rouse::config {

// A Secret's certificate and key, in a form that only those who shake hands know.
struct KeyPair : NonCopyable {
  virtual ~KeyPair() = default;

  std::set<std::string> names;          // The DNS names that it is for, in lower case.
  std::optional<std::string> untimely;  // "expired on DATE", as of when it was read.
};

// By host or wildcard. Null for one that is routed and has none.
using KeyPairs = std::map<std::string, std::shared_ptr<const KeyPair>>;

// What a cluster's objects add to the file. What has not changed keeps its pointer.
struct Routing : RouteSet {
  KeyPairs key_pairs;

  bool operator==(const Routing&) const = default;
};

}  // namespace rouse::config
