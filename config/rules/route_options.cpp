// The rules for route options: each by itself, with a route's match, and on tunnels.

#include "config/rules/route_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "base/text/pattern.h"
#include "config/formats/auth_url.h"
#include "config/formats/options.h"
#include "config/model/route_limits.h"
#include "config/model/route_options.h"
#include "config/rules/parts.h"
#include "config/schema/schema.h"

namespace rouse::config {
namespace {

size_t highest_capture_in(const Template& text) {
  size_t highest = 0;
  for (const Template::Part& part : text.parts) {
    if (part.variable == Template::Variable::capture) {
      highest = std::max(highest, static_cast<size_t>(part.text.front() - '0'));
    }
  }
  return highest;
}

// Those that `node` turns on, and that need a request to work on.
std::vector<std::string_view> options_for_requests(const Node& node) {
  std::vector<std::string_view> keys;
  for (const auto& [key, entry] : node.entries) {
    const auto setting = service_settings().find(key);
    const std::string& text = entry.value->text;
    const bool is_off = entry.value->kind == Node::Kind::null ||
                        (format::Boolean::matches(text) && !format::Boolean::parse(text));
    if (setting != service_settings().end() && setting->second.route_option && !is_off &&
        key != "allow" && key != "deny") {
      keys.emplace_back(key);
    }
  }
  return keys;
}

// As in "$remote_addr" and "Bearer ${TOKEN}". Within a word, a "$" is more likely part of a key.
bool seems_to_use_a_variable(const HeaderChanges& changes) {
  static const Pattern variable(R"((^|[\s/])\$[{a-zA-Z])");
  const auto has_one = [](const auto& header) {
    return variable.occurs_in(format::LiteralValue::print(header.second));
  };
  return std::ranges::any_of(changes.set, has_one) || std::ranges::any_of(changes.add, has_one);
}

constexpr std::string_view not_for_tunnels =
    "cannot work on a tunnel, since rouse sees none of its requests; only allow and deny can";

}  // namespace

size_t highest_capture(const RouteOptions& options) {
  std::vector<Template> texts;
  if (options.rewrite) {
    texts.push_back(options.rewrite->path.value_or(Template{}));
    texts.push_back(options.rewrite->host.value_or(Template{}));
  }
  if (options.redirect) {
    texts.push_back(options.redirect->to);
  }
  if (options.auth && options.auth->forward) {
    texts.push_back(options.auth->forward->url);
    texts.push_back(options.auth->forward->signin.value_or(Template{}));
  }
  size_t highest = 0;
  for (const Template& text : texts) {
    highest = std::max(highest, highest_capture_in(text));
  }
  return highest;
}

void Rules::fail(const OptionPlace& place, std::string_view path, std::string_view message) {
  report_.error(place.node.closest(path).position, fmt::format("{}{}", place.prefix, path),
                message);
}

void Rules::check_options(SharedValue<RouteOptions>& shared, const OptionPlace& place) {
  if (*shared == RouteOptions{}) {
    return;
  }
  RouteOptions& options = shared.edit();
  const auto is_sound_at = [&](std::string_view key) { return is_sound(place.node.closest(key)); };
  if (options.allow && options.allow->empty() && is_sound_at("allow")) {
    fail(place, "allow", "is empty, so it would refuse everyone; to let everyone in, write false");
  }
  if (options.auth && is_sound_at("auth")) {
    check_auth(*options.auth, place);
  }
  if (options.cors && is_sound_at("cors")) {
    check_cors(*options.cors, place);
  }
  if (options.rewrite == Rewrite{} && is_sound_at("rewrite")) {
    fail(place, "rewrite", R"(needs "path", "host" or "model"; for none, write false)");
  }
  for (const auto& [key, changes] : {std::pair{"request_headers", &options.request_headers},
                                     std::pair{"response_headers", &options.response_headers}}) {
    if (changes->has_value() && seems_to_use_a_variable(changes->value())) {
      report_.warn(place.node.closest(key).position, fmt::format("{}{}", place.prefix, key),
                   R"(has no variables, so a value with "$" is sent as it is written)");
    }
  }
  if (options.split && is_sound_at("split") &&
      std::ranges::all_of(options.split->weights, [](auto& share) { return share.second == 0; })) {
    fail(place, "split", "needs a service with a weight above 0");
  }
}

void Rules::check_auth(Auth& auth, const OptionPlace& place) {
  std::vector<std::string_view> given;
  std::ranges::copy_if(auth_keys, std::back_inserter(given), [&place](auto key) {
    return place.node.closest("auth").find(key) != nullptr;
  });
  if (given.size() != 1) {
    fail(place, "auth",
         given.empty() ? fmt::format("needs one of {}", fmt::join(auth_keys, ", "))
                       : fmt::format("takes one kind, but this has {}", fmt::join(given, " and ")));
    return;
  }
  const auto require = [&](Contents& contents, std::string_view file, std::string_view secret) {
    if (contents.secret) {
      contents.file.reset();  // Which is the defaults'.
    } else if (!contents.file) {
      fail(place, fmt::format("auth.{}", given.front()),
           fmt::format("\"{}\" is required", source_ == Source::file ? file : secret));
    }
  };
  if (auth.basic) {
    require(auth.basic->users, "file", "secret");
  } else if (auth.keys) {
    require(auth.keys->keys, "file", "secret");
  } else if (auth.client_certificate) {
    require(auth.client_certificate->ca, "ca", "ca_secret");
  }
  if (auth.client_certificate && source_ == Source::file && !has_tls_listener()) {
    fail(place, "auth.client_certificate", "needs a listener with tls, or nobody could show one");
  }
}

void Rules::check_cors(Cors& cors, const OptionPlace& place) {
  for (std::vector<std::string>* names : {&cors.methods, &cors.headers}) {
    if (std::ranges::count(*names, "*") > 0) {
      names->clear();
    }
  }
  // Any site can give itself the origin "null".
  for (const char* origin : {"*", "null"}) {
    if (cors.credentials && std::ranges::count(cors.origins, origin) > 0) {
      fail(
          place, "cors.credentials",
          fmt::format(
              "with the origin \"{}\" would let any site act as a logged-in user; list the origins",
              origin));
    }
  }
}

// With the options that it has from its service.
void Rules::check_match(const Service& service, const Route& route, const Node& node) {
  const RouteOptions options = route.options->over(*service.route_options);
  const OptionPlace place{.node = node, .prefix = "routes."};
  if (!route.regex.empty() && (route.path != "/" || route.exact)) {
    fail(place, "regex",
         "stands in place of path and exact; to match the whole path, end it with $");
  }
  if (!route.regex.empty() && options.strip_prefix == true) {
    fail(place, "regex",
         "has no prefix for strip_prefix; use rewrite.path with $1, and set strip_prefix to false");
  }
  // nginx looks for a pattern anywhere in the path. Here such a guard would never apply.
  if (!route.regex.empty() && !Pattern(route.regex).can_start_with('/')) {
    fail(
        place, "regex",
        R"(can never match, since it must match from the path's first "/"; begin it with / or .*)");
  }
  if (!route.regex.empty() && ++patterns_[route.host] == most_patterns_of_a_host + 1) {
    fail(place, "regex", fmt::format("a host takes {} of these", most_patterns_of_a_host));
  }
  // An Ingress's path may yet turn out to be a regex.
  if (const size_t capture = highest_capture(options);
      capture > 0 && route.regex.empty() && source_ == Source::file) {
    report_.error(
        node.position, "routes",
        fmt::format("an option uses ${}, but the route has no regex to take it from", capture));
  } else if (capture > 0 && !route.regex.empty() && capture > Pattern(route.regex).groups()) {
    fail(place, "regex", fmt::format("has no group {0}, but an option uses ${0}", capture));
  }
  try {
    if (options.auth && options.auth->forward) {
      parse_auth_url(options.auth->forward->url, route.host);
    }
  } catch (const std::runtime_error& error) {
    report_.error(node.position, "auth.forward.url",
                  fmt::format("on this route, it {}", error.what()));
  }
}

void Rules::check_passthrough_options(const Subject& subject, const Node& node) {
  const OptionPlace place{.node = node, .prefix = "routes."};
  for (const std::string_view key : options_for_requests(node)) {
    fail(place, key, not_for_tunnels);
  }
  const bool has_been_told = !subject.service.speaks_http() && subject.own.find("auth") != nullptr;
  if (subject.service.route_options->auth && node.find("auth") == nullptr && !has_been_told) {
    fail(place, "tls",
         "passthrough would get round the service's auth; if that is meant, set auth to false on "
         "this route");
  }
}

void Rules::check_tunnel_options(const Subject& subject) {
  const Service& service = subject.service;
  const bool has_listener = tunnelled_.contains(service.name);
  if (!is_sound(subject.node)) {
    return;
  }
  const bool only_tunnels = !service.speaks_http() && (has_listener || !service.routes.empty());
  for (const std::string_view key : options_for_requests(subject.own)) {
    if (key == "strip_prefix" || key == "redirect_https") {
      continue;  // They guard nothing, and check_http_settings() warns of them.
    }
    if (only_tunnels) {
      fail(subject.own, key, not_for_tunnels);
    } else if (service.routes.empty() && !has_listener) {
      warn_of_no_effect(subject, key, "on a service without routes");
    }
  }
  const bool has_been_told = only_tunnels && subject.own.find("auth") != nullptr;
  if (has_listener && service.route_options->auth && !has_been_told) {
    report_.error(subject.own.closest("auth").position, "auth",
                  "would not hold for the listener that tunnels to this service; set it to false "
                  "here, and put it on the routes that are to have it");
  }
}

}  // namespace rouse::config
