#include "config/gateway/objects/filters.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/text/pattern.h"
#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/formats/options.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

class IncompatibleFilters : public format::BadValue {
 public:
  using BadValue::BadValue;
};

template <typename Value>
void set_once(std::optional<Value>& place, Value value, std::string_view type) {
  if (place) {
    throw IncompatibleFilters(type, "may stand only once");
  }
  place = std::move(value);
}

// A host in `set` goes to `host`, if there is such a place for it.
template <typename Name>
HeaderChanges parse_header_filter(const kube::Json& json, std::string* host = nullptr) {
  HeaderChanges changes;
  for (const auto& [key, values] :
       {std::pair{"set", &changes.set}, std::pair{"add", &changes.add}}) {
    std::set<std::string> seen;
    for (const kube::Json& each : json[key].items()) {
      const std::string name = each["name"].text();
      if (!seen.insert(to_lower(name)).second) {
        continue;
      }
      if (host != nullptr && values == &changes.set && equal_ignoring_case(name, "host")) {
        *host = format::HeaderValue::parse(each["value"].text());
      } else {
        values->emplace(Name::parse(name), format::LiteralValue::parse(each["value"].text()));
      }
    }
  }
  changes.remove =
      list_of(json["remove"], [](const kube::Json& each) { return Name::parse(each.text()); });
  return changes;
}

// "https://*" is any host.
std::string parse_cors_origin(const kube::Json& json) {
  std::string text = json.text();
  const size_t before = text.find("://*");
  if (before == std::string::npos || text.find("://*.") == before) {
    return format::Origin::parse(text);
  }
  std::string origin = format::Origin::parse(text.replace(before, 4, "://a"));
  return origin.replace(origin.find("://"), 4, "://*");
}

// To the model an empty list is any, and here it is only what browsers always allow.
template <typename Name>
std::vector<std::string> parse_cors_list(const kube::Json& list,
                                         const std::vector<std::string>& safelisted) {
  std::vector<std::string> names =
      list_of(list, [](const kube::Json& each) { return Name::parse(each.text()); });
  if (names.empty()) {
    return safelisted;
  }
  if (std::ranges::count(names, "*") > 0) {
    names.clear();
  }
  return names;
}

Cors parse_cors_filter(const kube::Json& json) {
  Cors cors{
      .origins = list_of(json["allowOrigins"], parse_cors_origin),
      .methods = parse_cors_list<format::Method>(json["allowMethods"], {"GET", "HEAD", "POST"}),
      .headers = parse_cors_list<format::HeaderName>(
          json["allowHeaders"], {"Accept", "Accept-Language", "Content-Language"}),
      .expose =
          list_of(json["exposeHeaders"],
                  [](const kube::Json& each) { return format::HeaderName::parse(each.text()); }),
      .credentials = json["allowCredentials"].flag().value_or(false),
      .max_age = std::chrono::seconds(json["maxAge"].number().value_or(5)),
      .wide_stars = true};
  if (cors.credentials) {
    std::erase(cors.expose, "*");  // A browser would take it for a name.
  }
  return cors;
}

MirrorFilter parse_mirror_filter(const kube::Json& json, std::string_view own_namespace) {
  double percent = json["percent"].number().value_or(100);
  if (const kube::Json fraction = json["fraction"]) {
    percent = 100.0 * fraction["numerator"].number().value_or(0) /
              std::max(fraction["denominator"].number().value_or(100), 1U);
  }
  return {.backend = BackendRef::parse(json["backendRef"], own_namespace),
          .percent = std::min(percent, 100.0)};
}

// Such as "1m30s". Unlike the file's, its units come in any order, and 0 is no limit.
std::optional<Duration> parse_route_timeout(const kube::Json& json) {
  if (!json) {
    return std::nullopt;
  }
  static const Pattern form("([0-9]{1,5}(h|m|s|ms)){1,4}$");
  static const Pattern part("([0-9]+)(h|ms|m|s)");
  static const std::map<std::string_view, Duration> units{
      {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}};
  const std::string text = json.text();
  if (!form.matches_start(text)) {
    throw format::BadValue(text, "is not a duration such as 1m30s");
  }
  Duration total = 0s;
  Pattern::Captures found;
  for (std::string_view rest = text; part.matches_start(rest, found);
       rest.remove_prefix(found[0].size())) {
    total += parse_number<int>(found[1]).value_or(0) * units.at(found[2]);
  }
  return total == 0s ? never : total;
}

std::string parse_new_host(const kube::Json& json) {
  return json ? format::ServerName::parse(json.text()) : std::string();
}

size_t bytes_in_filters(const RouteOptions& options) {
  size_t bytes = 0;
  const auto add_names = [&bytes](const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      bytes += name.size();
    }
  };
  for (const auto* changes : {&options.request_headers, &options.response_headers}) {
    const HeaderChanges all = changes->value_or(HeaderChanges{});
    add_names(all.remove);
    for (const auto* values : {&all.set, &all.add}) {
      for (const auto& [name, value] : *values) {
        bytes += name.size() + value.parts.front().text.size();
      }
    }
  }
  if (options.cors) {
    add_names(options.cors->origins);
    add_names(options.cors->headers);
    add_names(options.cors->expose);
  }
  return bytes;
}

class FilterParser {
 public:
  FilterParser(std::string_view own_namespace, Rule& rule)
      : own_namespace_(own_namespace), rule_(rule) {}

  void parse(const kube::Json& json) && {
    for (const kube::Json& filter : json["filters"].items()) {
      add(filter);
    }
    for (size_t index = 0; const kube::Json& backend : json["backendRefs"].items()) {
      add_of_backend(backend["filters"].items(), rule_.backends.at(index++));
    }
    if (rule_.redirect && options_.rewrite) {
      throw IncompatibleFilters("RequestRedirect and URLRewrite cannot be combined");
    }
    if (json["sessionPersistence"]) {
      throw format::BadValue("rouse has no sessionPersistence; use rouse/affinity");
    }
    if (!host_header_.empty()) {
      Rewrite& rewrite = options_.rewrite ? *options_.rewrite : options_.rewrite.emplace();
      rewrite.host = Template::literal(host_header_);
      rewrite.verbatim_redirects = true;
    }
    if (const RouteTimeouts timeouts{
            .request = parse_route_timeout(json["timeouts"]["request"]),
            .attempt = parse_route_timeout(json["timeouts"]["backendRequest"])};
        timeouts != RouteTimeouts{}) {
      options_.timeouts = timeouts;
    }
    if (options_ != RouteOptions{}) {
      rule_.filter_bytes = bytes_in_filters(options_);
      rule_.options = SharedValue(std::move(options_));
    }
  }

 private:
  struct NewPath {
    std::string text;  // Empty if the path stays.
    bool whole = false;
  };

  // False if it is of another type.
  template <typename Changes>
  static bool add_header_filter(const kube::Json& filter, Changes& changes,
                                std::string* host = nullptr) {
    const std::string type = filter["type"].text();
    if (type == "RequestHeaderModifier") {
      set_once(changes.request_headers,
               parse_header_filter<format::RequestHeader>(filter["requestHeaderModifier"], host),
               type);
    } else if (type == "ResponseHeaderModifier") {
      set_once(changes.response_headers,
               parse_header_filter<format::ResponseHeader>(filter["responseHeaderModifier"]), type);
    } else {
      return false;
    }
    return true;
  }

  void add(const kube::Json& filter) {
    const std::string type = filter["type"].text();
    if (type == "RequestRedirect") {
      set_once(rule_.redirect, parse_redirect(filter["requestRedirect"]), type);
    } else if (type == "URLRewrite") {
      set_once(options_.rewrite, parse_rewrite(filter["urlRewrite"]), type);
    } else if (type == "CORS") {
      set_once(options_.cors, parse_cors_filter(filter["cors"]), type);
    } else if (type == "RequestMirror") {
      rule_.mirrors.push_back(parse_mirror_filter(filter["requestMirror"], own_namespace_));
    } else if (!add_header_filter(filter, options_, &host_header_)) {
      throw format::BadValue(type, "is not a filter that rouse has");
    }
  }

  // Those of a rule's only backend may as well be the rule's.
  void add_of_backend(const std::vector<kube::Json>& filters, BackendRef& backend) {
    ShareChanges changes;
    const bool is_alone = rule_.backends.size() == 1;
    for (const kube::Json& filter : filters) {
      if (add_header_filter(filter, changes, is_alone ? &host_header_ : nullptr)) {
        continue;
      }
      if (!is_alone) {
        throw format::BadValue(filter["type"].text(), "cannot stand on one of several backends");
      }
      add(filter);
    }
    if (changes != ShareChanges{}) {
      backend.changes = SharedValue(std::move(changes));
    }
    for (const BackendRef* earlier = rule_.backends.data(); earlier != &backend; ++earlier) {
      if (earlier->object == backend.object && earlier->port == backend.port &&
          earlier->changes != backend.changes) {
        throw IncompatibleFilters(backend.object.name, "is a backend twice, with other filters");
      }
    }
  }

  [[nodiscard]] NewPath parse_new_path(const kube::Json& json) const {
    if (!json) {
      return {};
    }
    const std::string type = json["type"].text();
    const bool whole = type == "ReplaceFullPath";
    if (!whole && type != "ReplacePrefixMatch") {
      throw format::BadValue(type, "is not a way to change a path that rouse knows");
    }
    if (!whole && std::ranges::any_of(rule_.matches, [](const Match& match) {
          return match.route.exact || !match.route.regex.empty();
        })) {
      throw format::BadValue("ReplacePrefixMatch needs matches of the type PathPrefix");
    }
    std::string path = format::RequestTarget::parse(
        with_one_first_slash(json[whole ? "replaceFullPath" : "replacePrefixMatch"].text()));
    if (!whole && path.find('?') != std::string::npos) {
      throw format::BadValue(path, "has a query, and so is no prefix");
    }
    while (!whole && path.size() > 1 && path.ends_with('/')) {
      path.pop_back();
    }
    return {.text = std::move(path), .whole = whole};
  }

  [[nodiscard]] RedirectFilter parse_redirect(const kube::Json& json) const {
    std::string scheme = json["scheme"].text();
    if (!scheme.empty() && scheme != "http" && scheme != "https") {
      throw format::BadValue(scheme, "is not http or https");
    }
    NewPath path = parse_new_path(json["path"]);
    return {.scheme = std::move(scheme),
            .host = parse_new_host(json["hostname"]),
            .port = port_in(json["port"]),
            .path = std::move(path.text),
            .whole_path = path.whole,
            .status = format::RedirectStatus::parse(
                std::to_string(json["statusCode"].number().value_or(302)))};
  }

  [[nodiscard]] Rewrite parse_rewrite(const kube::Json& json) const {
    NewPath path = parse_new_path(json["path"]);
    Rewrite rewrite{.verbatim_redirects = true, .whole_path = path.whole};
    if (!path.text.empty()) {
      rewrite.path = Template::literal(std::move(path.text));
    }
    if (std::string host = parse_new_host(json["hostname"]); !host.empty()) {
      rewrite.host = Template::literal(std::move(host));
    }
    return rewrite;
  }

  std::string_view own_namespace_;
  Rule& rule_;
  RouteOptions options_;
  std::string host_header_;
};

// Of a rule or a backend.
bool has_extension_filter(const kube::Json& json) {
  return std::ranges::any_of(json["filters"].items(), [](const kube::Json& filter) {
    return filter["type"].text() == "ExtensionRef";
  });
}

}  // namespace

void parse_filters(const kube::Json& json, std::string_view own_namespace, Rule& rule) {
  rule.has_extension = has_extension_filter(json) ||
                       std::ranges::any_of(json["backendRefs"].items(), has_extension_filter);
  try {
    FilterParser(own_namespace, rule).parse(json);
  } catch (const IncompatibleFilters& bad) {
    rule.fault = {.reason = "IncompatibleFilters", .message = bad.what()};
  } catch (const format::BadValue& bad) {
    rule.fault = {.reason = "UnsupportedValue", .message = bad.what()};
  }
}

}  // namespace rouse::config::gateway
