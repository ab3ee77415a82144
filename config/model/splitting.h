#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/memory/shared_value.h"
#include "base/time/time.h"
#include "config/model/rewriting.h"

// The route options that choose a request's service or backend.
namespace rouse::config {

// Sends a request to one of a split's services, whatever the weights. Canaries have these.
struct SplitRule {
  enum class Test : uint8_t { header_is, header_matches, cookie_is };

  Test test = Test::header_is;
  std::string name;
  std::string value;  // For header_matches, an RE2 pattern that may match anywhere.
  std::string service;

  bool operator==(const SplitRule&) const = default;
};

// For the requests that go to one of a split's services. They apply on the backend's side of the
// route's own.
struct ShareChanges {
  std::optional<HeaderChanges> request_headers;
  std::optional<HeaderChanges> response_headers;

  bool operator==(const ShareChanges&) const = default;
};

struct Split {
  std::map<std::string, uint32_t> weights;  // By the name of a service.
  std::vector<SplitRule> rules;             // The first that applies wins.

  // Only Gateway API sets the rest.
  uint32_t invalid = 0;  // The weight of backends that cannot be used. Their share gets 500.
  std::map<std::string, SharedValue<ShareChanges>> changes;  // By the name of a service.

  bool operator==(const Split&) const = default;
};

struct Mirror {
  std::string service;
  double percent = 100;

  bool operator==(const Mirror&) const = default;
};

struct Affinity {
  bool by_cookie = false;
  // Only ingress-nginx's annotations change the rest.
  std::string cookie = "rouse_affinity";
  std::optional<std::string> path;  // Unset: the route's.
  std::optional<std::string> domain;
  std::optional<std::string> same_site;
  std::optional<Duration> max_age;
  bool always_secure = false;

  bool operator==(const Affinity&) const = default;
};

}  // namespace rouse::config
