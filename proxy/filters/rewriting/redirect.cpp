#include "proxy/filters/rewriting/redirect.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/text/text.h"
#include "base/text/url_path.h"
#include "config/model/route_options.h"
#include "proxy/filters/expand.h"
#include "proxy/filters/rewriting/rewrite.h"

namespace rouse::proxy {
namespace {

// Only what a CA really sends, since it passes on to the backend.
bool is_acme_challenge(const Request& request) {
  constexpr std::string_view folder = "/.well-known/acme-challenge/";
  const std::string_view target = request.target_as_sent();
  const auto is_base64url = [](char c) { return is_alphanumeric(c) || c == '-' || c == '_'; };
  return request.head.method == "GET" && target.starts_with(folder) &&
         target.size() > folder.size() &&
         std::ranges::all_of(target.substr(folder.size()), is_base64url);
}

// Whether `next` is `current`, or adds to it once more what it already has at its ends: "/en/a" to
// "/en/en/a", or "www.a.test" to "www.www.a.test".
bool only_repeats(std::string_view current, std::string_view next) {
  if (next.size() < current.size()) {
    return false;
  }
  const size_t added = next.size() - current.size();
  const size_t most_before = std::min<size_t>(added, 256);
  for (size_t before = 0; before <= most_before; ++before) {
    const std::string_view start = next.substr(0, before);
    const bool has_start = current.starts_with(start) &&
                           (before == 0 || before == current.size() ||
                            !is_alphanumeric(start.back()) || !is_alphanumeric(current[before]));
    if (has_start && next.substr(before, current.size()) == current &&
        current.ends_with(next.substr(before + current.size()))) {
      return true;
    }
  }
  return false;
}

// A query that holds the present one would grow with each round.
bool only_wraps_query(std::string_view current, std::string_view next) {
  return current == next || (!current.empty() && next.size() > current.size() &&
                             (next.starts_with(current) || next.ends_with(current) ||
                              percent_decode(next).ends_with(current)));
}

bool would_loop(const UrlParts& next, const Request& request) {
  if (!next.scheme.empty() && !equal_ignoring_case(next.scheme, scheme_of(request))) {
    return false;
  }
  const std::string_view authority = request.authority_as_sent();
  const bool same_site =
      next.authority.empty() ||
      same_authority(next.authority, authority, came_over_https(request)) ||
      (host_of(next.authority) != host_of(authority) &&
       only_repeats(to_lower(host_of(authority)), to_lower(host_of(next.authority))));
  const std::string path = percent_decode(request.path_as_sent());
  const std::string next_path = percent_decode(next.path.empty() ? "/" : next.path);
  if (!same_site || !only_repeats(path, next_path)) {
    return false;
  }
  return path != next_path || only_wraps_query(query_of(request.target_as_sent()), next.query);
}

}  // namespace

Filter::Verdict Redirect::on_request(Request& request, Context& context) const {
  const config::Redirect& option = *context.route().options->redirect;
  if (!option.always && is_acme_challenge(request)) {
    return Continue{};
  }
  std::optional<std::string> expanded = expand_url(option.to, request);
  if (!expanded) {
    return url_too_long();
  }
  std::string location = *std::move(expanded);
  if (option.replaces_prefix && request.target_as_sent() != "*") {
    append_rest_of_path(context.route(), request, location);
    location += request.target_as_sent().substr(request.path_as_sent().size());
  }
  const UrlParts written = split_url(location);
  if (!option.verbatim && !written.authority.empty() && written.rest.empty() &&
      request.target_as_sent() != "*") {
    location += request.target_as_sent();
  }
  if (!option.always && would_loop(split_url(location), request)) {
    return Continue{};
  }
  return LocalReply{
      .reason = Reason::redirect, .status = option.status, .location = std::move(location)};
}

}  // namespace rouse::proxy
