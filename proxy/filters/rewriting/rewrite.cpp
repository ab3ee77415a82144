#include "proxy/filters/rewriting/rewrite.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/text/url_path.h"
#include "config/model/route_options.h"
#include "proxy/filters/expand.h"
#include "proxy/models/query.h"

namespace rouse::proxy {
namespace {

bool uses_any(const config::Template& text,
              std::initializer_list<config::Template::Variable> variables) {
  return std::ranges::any_of(text.parts, [variables](const config::Template::Part& part) {
    return std::ranges::find(variables, part.variable) != variables.end();
  });
}

}  // namespace

Filter::Verdict Rewrite::on_request(Request& request, Context& context) const {
  const config::Route& route = context.route();
  const config::Rewrite& option = *route.options->rewrite;
  if (option.path && request.target_as_sent() != "*") {
    const std::optional<std::string> target = rewritten_target(route, *option.path, request);
    if (!target || target->size() > longest_expansion) {
      return url_too_long();
    }
    // A capture can begin inside a segment: "/files(.*)" finds ".." in "/files../a".
    if (std::string storage; !normalize_path(split_url(*target).path, storage)) {
      return LocalReply{.reason = Reason::bad_request, .detail = "its new path has a dot segment"};
    }
    request.rewrite_target(Text(*target));
  }
  if (option.model && !query_of(request.head.target).empty()) {
    request.rewrite_target(Text(with_model_in_query(request.head.target, *option.model)));
  }
  if (option.host) {
    std::optional<Text> host = expand_field(*option.host, request);
    if (!host || !is_authority(*host)) {
      return LocalReply{.reason = Reason::bad_request, .detail = "its new host is not valid"};
    }
    request.rewrite_authority(*std::move(host));
  }
  return Continue{};
}

// The backend builds its URLs from the host that it was sent, which the client may not reach.
void Rewrite::on_response(const Request& request, Head& response, Context& context) const {
  const config::Rewrite& option = *context.route().options->rewrite;
  if (!option.host || option.verbatim_redirects || !request.record.backend) {
    return;
  }
  const UrlParts url = split_url(response.fields.find("Location").value_or(""));
  if (!url.authority.empty() && !request.authority_as_sent().empty() &&
      same_authority(url.authority, request.head.authority, url.scheme == "https")) {
    response.fields.set("Location",
                        fmt::format("{}{}//{}{}", url.scheme, url.scheme.empty() ? "" : ":",
                                    request.authority_as_sent(), url.rest));
  }
}

void append_rest_of_path(const config::Route& route, const Request& request, std::string& url) {
  const std::string_view rest = after_prefix(request.path_as_sent(), route.path);
  url.append(rest.substr(url.ends_with('/') && rest.starts_with('/') ? 1 : 0));
}

std::optional<std::string> rewritten_target(const config::Route& route,
                                            const config::Template& path, const Request& request) {
  using enum config::Template::Variable;
  const std::optional<std::string> expanded = expand_url(path, request);
  if (!expanded) {
    return std::nullopt;
  }
  const std::string_view written = std::string_view(*expanded).substr(0, expanded->find('#'));
  std::string target(written.substr(0, written.find('?')));

  if (route.regex.empty() && !route.exact && !route.options->rewrite->whole_path &&
      !uses_any(path, {uri, request_uri})) {
    append_rest_of_path(route, request, target);
  }
  target = with_one_first_slash(target);

  // As in nginx, a final "?" drops the request's query.
  const bool keeps_query = !written.ends_with('?') && !uses_any(path, {request_uri, args});
  char separator = '?';
  for (const std::string_view query :
       {query_of(written), keeps_query ? query_of(request.target_as_sent()) : ""}) {
    if (!query.empty()) {
      target.append(1, std::exchange(separator, '&')).append(query);
    }
  }
  return target;
}

}  // namespace rouse::proxy
