#include "config/gateway/routes/binding.h"

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace rouse::config::gateway {
namespace {

// ":8443", or nothing for the scheme's usual port.
std::string port_in_location(const RedirectFilter& filter, const Gateway::Listener& listener) {
  const bool https = filter.scheme.empty() ? listener.mode == GatewayListener::Mode::https
                                           : filter.scheme == "https";
  const uint16_t usual = https ? 443 : 80;
  uint16_t port = filter.port;
  if (port == 0) {
    port = filter.scheme.empty() ? listener.port : usual;
  }
  return port == usual ? "" : fmt::format(":{}", port);
}

}  // namespace

Redirect redirect_for(const RedirectFilter& filter, const Gateway::Listener& listener) {
  using enum Template::Variable;
  Redirect redirect{.status = filter.status,
                    .verbatim = true,
                    .replaces_prefix = !filter.path.empty() && !filter.whole_path,
                    .always = true};
  std::vector<Template::Part>& parts = redirect.to.parts;
  const auto add = [&parts](const std::string& text, Template::Variable otherwise = none) {
    if (text.empty() && otherwise != none) {
      parts.push_back({.variable = otherwise});
    } else if (!parts.empty() && parts.back().variable == none) {
      parts.back().text += text;
    } else if (!text.empty()) {
      parts.push_back({.text = text});
    }
  };
  add(filter.scheme, scheme);
  add("://");
  add(filter.host, host);
  add(port_in_location(filter, listener));
  add(filter.path, request_uri);
  if (filter.whole_path && filter.path.find('?') == std::string::npos) {
    parts.push_back({.variable = is_args});
    parts.push_back({.variable = args});
  }
  return redirect;
}

SharedValue<RouteOptions> BindingCache::bind(const Rule* rule, const Gateway::Listener* listener,
                                             const SharedValue<RouteOptions>& unbound,
                                             Binding binding) {
  if (binding == Binding{}) {
    return unbound;
  }
  const Key key{rule, listener};
  current_.insert(earlier_.extract(key));
  Entry& entry = current_[key];
  if (entry.binding != binding || entry.unbound != unbound) {
    entry = {.unbound = unbound, .binding = std::move(binding), .bound = unbound};
    RouteOptions& options = entry.bound.edit();
    options.more_mirrors = entry.binding.mirrors;
    if (entry.binding.split) {
      options.split = entry.binding.split;
    }
    if (entry.binding.redirect) {
      options.redirect = entry.binding.redirect;
    }
  }
  return entry.bound;
}

}  // namespace rouse::config::gateway
