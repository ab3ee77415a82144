#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/memory/shared_value.h"
#include "config/model/fwd.h"

namespace rouse::config {

struct Route {
  std::string host;  // Lower case without a final dot: "a.test", "*.a.test", or empty for any.
  std::string path = "/";  // As normalize_path() gives it; a prefix has no final slash but "/".
  bool exact = false;
  // The prefix is compared as plain text, as ingress-nginx does: "/a" matches "/ab", and "/a/"
  // keeps its slash.
  bool text_prefix = false;
  std::string regex;                 // In place of `path`: an RE2 pattern, matched from the start.
  std::vector<std::string> methods;  // Sorted. Empty: any.
  std::map<std::string, std::string> headers;  // Names are in lower case, and values trimmed.
  std::map<std::string, std::string> query;    // Decoded.
  // What the body's `model` must be: a name, and then its aliases. Empty: the body is not read.
  std::vector<std::string> models;
  bool passthrough = false;  // A tunnel for the TLS connections to `host`.
  // Not a setting. Among routes that are not exact, a higher rank wins over a longer text, as
  // nginx tries its patterns in their order.
  uint16_t rank = 0;
  bool get_implies_head = true;  // Not a setting. In Gateway API, a method matches only itself.
  SharedValue<RouteOptions> options;

  bool operator==(const Route& other) const;
};

// Routes that match the same requests are equivalent, whatever their options.
struct ByMatch {
  bool operator()(const Route& a, const Route& b) const;
};

}  // namespace rouse::config
