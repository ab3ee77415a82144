#include "proxy/routing/model_set.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <string>
#include <tuple>
#include <utility>

#include "config/model/route_options.h"
#include "proxy/filters/tenant.h"

namespace rouse::proxy {
namespace {

bool share_a_screen(const Route& a, const Route& b) {
  const auto screened_by = [](const config::RouteOptions& of) {
    return std::tie(of.allow, of.deny, of.rate, of.nginx_limits, of.redirect_https, of.cors,
                    of.auth, of.fixed_status);
  };
  return a.action == b.action && tenant_of(a.service) == tenant_of(b.service) &&
         screened_by(*a.route.options) == screened_by(*b.route.options);
}

void multiply_rate(config::Rate& rate, size_t factor) {
  const auto multiplied = [factor](uint64_t requests) {
    return static_cast<uint32_t>(
        std::min<uint64_t>(requests * factor, std::numeric_limits<uint32_t>::max()));
  };
  rate.burst = multiplied(rate.burst.value_or(rate.requests));
  rate.requests = multiplied(rate.requests);
}

// Its rate slows the guessing of keys, and allows what those of its models allow together.
config::RouteEntry screen_of(const Route& route, size_t models) {
  const config::RouteOptions& own = *route.route.options;
  config::RouteOptions options{.allow = own.allow,
                               .deny = own.deny,
                               .rate = own.rate,
                               .redirect_https = own.redirect_https,
                               .cors = own.cors,
                               .auth = own.auth,
                               .response_headers = own.response_headers,
                               .nginx_limits = own.nginx_limits};
  if (!own.redirect) {
    options.fixed_status = own.fixed_status;
  }
  if (options.rate) {
    multiply_rate(*options.rate, models);
  }
  if (auto& limits = options.nginx_limits) {
    limits->requests_at_once.reset();
    for (config::Rate& rate : limits->rates) {
      multiply_rate(rate, models);
    }
  }
  options.rate_scope =
      fmt::format("screen {} {} {}", route.route.host, route.route.path, own.rate_scope);
  config::RouteEntry entry = static_cast<const config::RouteEntry&>(route);
  entry.route.options = SharedValue(std::move(options));
  return entry;
}

config::RouteEntry without_auth(const config::RouteEntry& route) {
  config::RouteEntry entry = route;
  entry.route.options.edit().auth.reset();
  return entry;
}

}  // namespace

bool ModelSet::add(const Route& route) {
  if (models_.empty()) {
    conditions_.add(route);
  }
  Model& model = models_.emplace_back(Model{.route = &route});
  for (const std::string& name : route.route.models) {
    by_name_.emplace(name, &model);
  }
  const uint64_t max_body = route.route.options->max_body.value_or(0);
  max_body_ = max_body == 0 ? std::numeric_limits<uint64_t>::max() : std::max(max_body_, max_body);
  const auto alike = std::ranges::find_if(screened_alike_, [&route](const auto& models) {
    return share_a_screen(*models.front()->route, route);
  });
  const bool is_new = alike == screened_alike_.end();
  (is_new ? screened_alike_.emplace_back() : *alike).push_back(&model);
  return is_new;
}

void ModelSet::make_screens(const MakeRoute& make_route) {
  for (const std::vector<Model*>& models : std::exchange(screened_alike_, {})) {
    const Route& route = *models.front()->route;
    if (route.action == Route::Action::refuse) {
      continue;
    }
    const auto screen = make_route(screen_of(route, models.size()));
    screens_.insert(screen->is_guard() ? screens_.end() : screens_.begin(), screen);
    for (Model* model : models) {
      model->screen = screen.get();
      // An auth URL may hold a pattern's captures, which another set's pattern may have given.
      if (route.route.options->auth && !screen->filters.empty() && !route.pattern) {
        model->past_auth = make_route(without_auth(*model->route));
      }
    }
  }
}

const ModelSet::Model* ModelSet::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

}  // namespace rouse::proxy
