#pragma once

#include <string_view>

#include "config/model/route_options.h"

namespace rouse::config {

// The places that a route's options come from, the strongest first.
struct OptionLayers {
  const RouteOptions& of_ingress;  // Its `rouse/` annotations.
  const RouteOptions& of_nginx;    // Or, of a route of Gateway API, its filters.
  const RouteOptions& of_service;
  const RouteOptions& of_defaults;

  // A stronger option replaces a weaker one, with these exceptions. Header changes and the parts of
  // a rewrite merge. And what was written for ingress-nginx knew nothing of rouse's guards, so a
  // guard of one kind never takes the place of another kind across the two.
  [[nodiscard]] RouteOptions combine() const;

  // Whether that kind of authentication, if the route has it, is the one of ingress-nginx.
  template <typename Kind>
  [[nodiscard]] bool is_nginxs(Kind Auth::* kind) const {
    return of_nginx.auth && (*of_nginx.auth).*kind &&
           !(of_ingress.auth && (*of_ingress.auth).*kind);
  }

  // The name of a guard of the Service that one of ingress-nginx's would replace, unless the
  // Ingress's own annotations settle it. Empty if there is none.
  [[nodiscard]] std::string_view disputed_guard() const;

  // Whether the guards of another Service hold for the requests that it gets by this route, or are
  // replaced as those of the route's own Service would be.
  [[nodiscard]] bool keep_guards_of(const RouteOptions& other) const;
};

}  // namespace rouse::config
