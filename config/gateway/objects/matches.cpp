#include "config/gateway/objects/matches.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/formats/options.h"
#include "config/gateway/objects/parsing.h"

namespace rouse::config::gateway {
namespace {

// An exact path goes first, then these from the highest, and then prefixes.
constexpr uint16_t rank_of_a_pattern = 1;
constexpr uint16_t rank_of_a_grpc_service = 2;

// A condition that is faulty is left out, and the others still narrow the match.
template <typename Parse>
void try_condition(Match& match, const Parse& parse) {
  try {
    parse();
  } catch (const format::BadValue& bad) {
    match.fault = bad.what();
  }
}

// Unlike a path in the file, it may have a "*", which matches itself.
std::string parse_literal_path(std::string_view text) {
  const std::string target = format::RequestTarget::parse(text);
  std::string storage;
  const auto path = normalize_path(target, storage);
  if (!path || target.find('?') != std::string::npos) {
    throw format::BadValue(text, R"(has a query, or a "." or ".." segment)");
  }
  return std::string(*path);
}

void match_whole_path_by(std::string_view pattern, Route& route) {
  route.regex = fmt::format("(?:{})$", format::Text::parse(pattern));
  route.rank = rank_of_a_pattern;
}

void parse_path_match(const kube::Json& json, Route& route) {
  const std::string type = text_or(json["type"], "PathPrefix");
  const std::string value = text_or(json["value"], "/");
  if (type == "RegularExpression") {
    match_whole_path_by(value, route);
  } else if (type == "Exact") {
    route.path = parse_literal_path(value);
    route.exact = true;
  } else if (type == "PathPrefix") {
    route.path = parse_literal_path(value);
    while (route.path.size() > 1 && route.path.ends_with('/')) {
      route.path.pop_back();
    }
  } else {
    throw format::BadValue(type, "is not a type of path that rouse knows");
  }
}

void require_exact_match(const kube::Json& json) {
  if (text_or(json["type"], "Exact") != "Exact") {
    throw format::BadValue(json["name"].text(), "can be matched only by the type Exact");
  }
}

// Routes often tell WebSockets apart by Upgrade, which the file's have no way to.
std::string parse_matched_header(const std::string& name) {
  return equal_ignoring_case(name, "upgrade") ? "upgrade" : format::RouteHeader::parse(name);
}

// Of two with one name, only the first counts.
void parse_header_matches(const kube::Json& list, Match& match) {
  for (const kube::Json& each : list.items()) {
    try_condition(match, [&] {
      require_exact_match(each);
      match.route.headers.try_emplace(parse_matched_header(each["name"].text()),
                                      format::HeaderValue::parse(each["value"].text()));
    });
  }
}

std::string parse_grpc_name(const kube::Json& json) {
  std::string name = json.text();
  if (name == "." || name == ".." || !std::ranges::all_of(name, [](char c) {
        return is_alphanumeric(c) || c == '_' || c == '.';
      })) {
    throw format::BadValue(name, "is not the name of a service or a method");
  }
  return name;
}

std::string grpc_name_pattern(const kube::Json& json) {
  const std::string written = json.text();
  std::string_view pattern = written;
  // They would not be at the path's ends.
  pattern.remove_prefix(pattern.starts_with('^') ? 1 : 0);
  pattern.remove_suffix(pattern.ends_with('$') && !pattern.ends_with("\\$") ? 1 : 0);
  return pattern.empty() ? "[^/]+" : fmt::format("(?:{})", pattern);
}

void parse_method_match(const kube::Json& json, Route& route) {
  const std::string type = text_or(json["type"], "Exact");
  if (type == "RegularExpression") {
    match_whole_path_by(fmt::format("/{}/{}", grpc_name_pattern(json["service"]),
                                    grpc_name_pattern(json["method"])),
                        route);
    return;
  }
  if (type != "Exact") {
    throw format::BadValue(type, "is not a type of method that rouse knows");
  }
  const std::string service = parse_grpc_name(json["service"]);
  const std::string method = parse_grpc_name(json["method"]);
  if (!service.empty() && !method.empty()) {
    route.path = fmt::format("/{}/{}", service, method);
    route.exact = true;
  } else if (!service.empty()) {
    route.path = '/' + service;
    route.rank = rank_of_a_grpc_service;
  } else if (!method.empty()) {
    match_whole_path_by("/[^/]+/" + method, route);
  }
}

}  // namespace

Match parse_http_match(const kube::Json& json) {
  Match match;
  try_condition(match, [&] { parse_path_match(json["path"], match.route); });
  if (json["method"]) {
    try_condition(match, [&] {
      match.route.methods = {format::Method::parse(json["method"].text())};
      match.route.get_implies_head = false;
    });
  }
  parse_header_matches(json["headers"], match);
  for (const kube::Json& each : json["queryParams"].items()) {
    try_condition(match, [&] {
      require_exact_match(each);
      match.route.query.try_emplace(each["name"].text(), each["value"].text());
    });
  }
  return match;
}

Match parse_grpc_match(const kube::Json& json) {
  Match match;
  try_condition(match, [&] { parse_method_match(json["method"], match.route); });
  parse_header_matches(json["headers"], match);
  return match;
}

Route covering_prefix(Route route) {
  std::string_view text = route.regex;
  text.remove_prefix(std::string_view("(?:").size());
  text.remove_prefix(text.starts_with('^') ? 1 : 0);
  const auto* const end = std::ranges::find_if_not(
      text, [](char c) { return is_alphanumeric(c) || c == '/' || c == '-' || c == '_'; });
  std::string_view start(text.begin(), end);
  if (!start.empty() && end != text.end() && (*end == '?' || *end == '*' || *end == '{')) {
    start.remove_suffix(1);
  }
  if (start.starts_with('/') && text.find('|') == std::string_view::npos) {
    route.path = merge_slashes(start);
  }
  route.regex.clear();
  route.text_prefix = true;
  return route;
}

}  // namespace rouse::config::gateway
