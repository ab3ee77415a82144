#include "config/cluster/routes/layers.h"

#include <optional>
#include <set>
#include <string>

#include "base/text/text.h"

namespace rouse::config {
namespace {

void merge_header_changes(std::optional<HeaderChanges>& stronger, const HeaderChanges& weaker) {
  if (!stronger) {
    return;
  }
  std::set<std::string> replaced;
  for (const auto& [name, value] : stronger->set) {
    replaced.insert(to_lower(name));
  }
  for (const std::string& name : stronger->remove) {
    replaced.insert(to_lower(name));
  }
  for (const auto changes : {&HeaderChanges::set, &HeaderChanges::add}) {
    for (const auto& change : weaker.*changes) {
      if (!replaced.contains(to_lower(change.first))) {
        ((*stronger).*changes).insert(change);
      }
    }
  }
  for (const std::string& name : weaker.remove) {
    if (!replaced.contains(to_lower(name))) {
      stronger->remove.push_back(name);
    }
  }
}

// Only one of strip_prefix and rewrite.path can say what the backend's path is.
void merge_rewrites(RouteOptions& merged, const RouteOptions& stronger,
                    const RouteOptions& weaker) {
  if (!merged.rewrite) {
    return;
  }
  const Rewrite own = stronger.rewrite.value_or(Rewrite{});
  const Rewrite inherited = weaker.rewrite.value_or(Rewrite{});
  merged.rewrite->host = own.host ? own.host : inherited.host;
  merged.rewrite->model = own.model ? own.model : inherited.model;
  merged.rewrite->verbatim_redirects = (own.host ? own : inherited).verbatim_redirects;
  if (own.path) {
    merged.strip_prefix = stronger.strip_prefix;
  } else {
    merged.rewrite->path = stronger.strip_prefix == true ? std::nullopt : inherited.path;
    merged.rewrite->whole_path = merged.rewrite->path && inherited.whole_path;
  }
}

RouteOptions lay_over(const RouteOptions& stronger, const RouteOptions& weaker) {
  RouteOptions merged = stronger.over(weaker);
  for (const auto headers : {&RouteOptions::request_headers, &RouteOptions::response_headers}) {
    if (stronger.*headers && weaker.*headers) {
      merge_header_changes(merged.*headers, *(weaker.*headers));
    }
  }
  merge_rewrites(merged, stronger, weaker);
  return merged;
}

void add_other_kinds(std::optional<Auth>& auth, const std::optional<Auth>& other) {
  if (auth && other) {
    const auto add = [&](auto... kinds) {
      (((*auth).*kinds = (*auth).*kinds ? (*auth).*kinds : (*other).*kinds), ...);
    };
    add(&Auth::basic, &Auth::keys, &Auth::forward, &Auth::client_certificate);
  }
}

template <typename Guard>
bool are_rival_guards(const std::optional<Guard>& a, const std::optional<Guard>& b) {
  return a && b && *a != *b;
}

}  // namespace

RouteOptions OptionLayers::combine() const {
  const RouteOptions inherited = lay_over(of_service, of_defaults);
  RouteOptions under = lay_over(of_nginx, inherited);
  add_other_kinds(under.auth, inherited.auth);
  if (of_nginx.deny && inherited.deny) {
    under.deny->insert(under.deny->end(), inherited.deny->begin(), inherited.deny->end());
  }

  RouteOptions all = lay_over(of_ingress, under);
  add_other_kinds(all.auth, of_nginx.auth);
  // Such a route stands for one of nginx's own answers, which no other redirect may undo.
  if (all.fixed_status) {
    all.redirect = of_nginx.redirect;
  }
  all.off = {};
  return all;
}

std::string_view OptionLayers::disputed_guard() const {
  if (!of_ingress.allow && !of_ingress.off.allow &&
      are_rival_guards(of_nginx.allow, of_service.allow)) {
    return "allow";
  }
  if (of_ingress.auth || of_ingress.off.auth || !of_nginx.auth || !of_service.auth) {
    return {};
  }
  const auto any_rival = [this](auto... kinds) {
    return (are_rival_guards((*of_nginx.auth).*kinds, (*of_service.auth).*kinds) || ...);
  };
  return any_rival(&Auth::basic, &Auth::forward, &Auth::client_certificate) ? "auth" : "";
}

bool OptionLayers::keep_guards_of(const RouteOptions& other) const {
  const auto holds = [&](auto guard, bool turned_off) {
    return !(other.*guard) || other.*guard == of_service.*guard || of_ingress.*guard || turned_off;
  };
  return holds(&RouteOptions::allow, of_ingress.off.allow) &&
         holds(&RouteOptions::deny, of_ingress.off.deny) &&
         holds(&RouteOptions::auth, of_ingress.off.auth);
}

}  // namespace rouse::config
