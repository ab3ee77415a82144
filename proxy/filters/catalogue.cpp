#include "proxy/filters/catalogue.h"

#include "config/model/route_options.h"
#include "proxy/filters/compression/compress.h"
#include "proxy/filters/dispatch/affinity.h"
#include "proxy/filters/dispatch/max_body.h"
#include "proxy/filters/dispatch/mirror.h"
#include "proxy/filters/dispatch/split.h"
#include "proxy/filters/forward_auth/forward_auth.h"
#include "proxy/filters/headers/cors.h"
#include "proxy/filters/headers/header_changes.h"
#include "proxy/filters/rewriting/fixed_status.h"
#include "proxy/filters/rewriting/redirect.h"
#include "proxy/filters/rewriting/redirect_https.h"
#include "proxy/filters/rewriting/rewrite.h"
#include "proxy/filters/rewriting/strip_prefix.h"

namespace rouse::proxy {

Filters Catalogue::filters_for(const config::Route& route) {
  Filters filters;
  add_response_changes(route, filters);
  add_client_checks(route, filters);
  add_answers(route, filters);
  add_auth(route, filters);
  add_dispatch(route, filters);
  add_rewrites(route, filters);
  return filters;
}

// Compression, and then response headers. They come first so as to see a response last.
void Catalogue::add_response_changes(const config::Route& route, Filters& filters) {
  if (route.options->compress == true) {
    filters.push_back(cache_.get<Compress>(route.host));
  }
  if (route.options->response_headers) {
    filters.push_back(std::make_shared<ResponseHeaders>());
  }
}

// Addresses, and then rates.
void Catalogue::add_client_checks(const config::Route& route, Filters& filters) {
  guards_.add_address_check(*route.options, filters);
  guards_.add_rate_limits(*route.options, filters);
}

// What rouse answers without asking for credentials: redirects, a fixed status, a CORS preflight.
void Catalogue::add_answers(const config::Route& route, Filters& filters) {
  if (route.options->redirect_https == true) {
    filters.push_back(std::make_shared<RedirectHttps>(settings_.https_port));
  }
  if (route.options->redirect) {
    filters.push_back(std::make_shared<Redirect>());
  }
  if (route.options->fixed_status) {
    filters.push_back(std::make_shared<FixedStatus>(*route.options->fixed_status));
  }
  if (route.options->cors) {
    filters.push_back(std::make_shared<Cors>());
  }
}

// The cheapest first: a client certificate, keys, a password, and then forward auth.
void Catalogue::add_auth(const config::Route& route, Filters& filters) {
  const std::optional<config::Auth>& auth = route.options->auth;
  guards_.add_credential_checks(*route.options, filters);
  if (auth && auth->forward) {
    filters.push_back(std::make_shared<ForwardAuth>(*auth->forward, route));
  }
}

// They read the request as the client sent it.
void Catalogue::add_dispatch(const config::Route& route, Filters& filters) {
  const config::RouteOptions& options = *route.options;
  if (options.max_body > 0U) {
    filters.push_back(std::make_shared<MaxBody>(*options.max_body));
  }
  if (options.affinity && options.affinity->by_cookie) {
    filters.push_back(std::make_shared<CookieAffinity>(*options.affinity, route));
  }
  if (options.split && *options.split != config::Split{}) {
    filters.push_back(std::make_shared<ServiceSplit>(*options.split));
  }
  if (options.mirror && !options.mirror->service.empty()) {
    filters.push_back(std::make_shared<MirrorSample>(*options.mirror));
  }
  for (const config::Mirror& mirror : options.more_mirrors) {
    filters.push_back(std::make_shared<MirrorSample>(mirror));
  }
}

// The target and the host, then request headers, and then the headers of the service that was
// chosen.
void Catalogue::add_rewrites(const config::Route& route, Filters& filters) {
  if (route.options->strip_prefix == true) {
    filters.push_back(std::make_shared<StripPrefix>(route.path));
  }
  if (route.options->rewrite) {
    filters.push_back(std::make_shared<Rewrite>());
  }
  if (route.options->request_headers) {
    filters.push_back(std::make_shared<RequestHeaders>());
  }
  if (route.options->split && !route.options->split->changes.empty()) {
    filters.push_back(std::make_shared<ShareHeaders>());
  }
}

}  // namespace rouse::proxy
