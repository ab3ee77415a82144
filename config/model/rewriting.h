#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time/time.h"
#include "config/model/template.h"

// The route options that change a request or its response.
namespace rouse::config {

struct Rewrite {
  std::optional<Template> path;
  std::optional<Template> host;
  std::optional<std::string> model;  // In place of the one that the body names.
  // A backend's redirect to `host` gets the client's host, unless this is set.
  bool verbatim_redirects = false;
  bool whole_path = false;  // `path` replaces all of the path, and not only the route's prefix.

  bool operator==(const Rewrite&) const = default;
};

struct Redirect {
  Template to;
  uint16_t status = 302;
  // A `to` without a path gets the request's path and query, unless this is set.
  bool verbatim = false;
  // The path of `to` replaces the route's prefix: the rest of the path follows it, and the query.
  bool replaces_prefix = false;
  bool always = false;  // Even for an ACME challenge, and where it seems to loop.

  bool operator==(const Redirect&) const = default;
};

// They apply in the order remove, set, add. Names keep their case and compare without it.
struct HeaderChanges {
  std::map<std::string, Template> set;
  std::map<std::string, Template> add;
  std::vector<std::string> remove;

  bool operator==(const HeaderChanges&) const = default;
};

struct Cors {
  std::vector<std::string> origins;  // "*", "https://a.test" or "https://*.a.test", in lower case.
  std::vector<std::string> methods;  // Empty: any.
  std::vector<std::string> headers;  // Empty: any.
  std::vector<std::string> expose;
  bool credentials = false;
  std::optional<Duration> max_age;
  // As in Gateway API: a star in an origin stands for any number of labels, and with credentials
  // the origin "*" allows the request's own.
  bool wide_stars = false;

  bool operator==(const Cors&) const = default;
};

}  // namespace rouse::config
