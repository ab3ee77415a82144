#include "proxy/filters/headers/cors.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "base/text/text.h"
#include "config/model/route_options.h"
#include "proxy/filters/headers/origin.h"
#include "proxy/filters/vary.h"

namespace rouse::proxy {
namespace {

constexpr std::string_view asked_method_field = "Access-Control-Request-Method";
constexpr std::string_view asked_headers_field = "Access-Control-Request-Headers";
constexpr std::string_view exposed_headers_field = "Access-Control-Expose-Headers";

// Later filters may change the request's fields.
struct CorsDecision final : Filter::State {
  CorsDecision(std::string_view allowed, bool is_preflight)
      : origin(allowed), preflight(is_preflight) {}

  Text origin;
  bool preflight;
};

bool lists_star(std::span<const std::string> items) {
  return std::ranges::find(items, "*") != items.end();
}

Text as_field_list(std::span<const std::string> items) {
  Text list;
  for (const std::string_view item : items) {
    list.append(list.empty() ? "" : ", ").append(item);
  }
  return list;
}

// The value of Access-Control-Allow-Origin, or empty for none. A star becomes the request's own
// origin only where Gateway API demands it, since any site can then act with the user's cookies.
std::string_view allowed_origin(const config::Cors& cors, const Head& request) {
  const bool allows_any = lists_star(cors.origins);
  if (allows_any && !(cors.wide_stars && cors.credentials)) {
    return "*";  // Even without an Origin, so that a cached response serves every page.
  }
  const std::string_view origin = request.fields.find("Origin").value_or("");
  const auto matches = [&](const auto& pattern) {
    return origin_matches(pattern, origin, cors.wide_stars);
  };
  return allows_any || std::ranges::any_of(cors.origins, matches) ? origin : "";
}

// The browser compares these lists with what it wants to send. It would take a star literally in a
// request with credentials, so "any" repeats what was asked for.
Fields preflight_permissions(const config::Cors& cors, const Head& request) {
  Fields fields;
  const auto allow = [&](std::string_view name, std::span<const std::string> items,
                         std::string_view asked) {
    if (!items.empty() && !lists_star(items)) {
      fields.add(name, as_field_list(items));
      return;
    }
    vary_by(asked, fields);
    if (const auto value = request.fields.find(asked)) {
      fields.add(name, *value);
    }
  };
  allow("Access-Control-Allow-Methods", cors.methods, asked_method_field);
  allow("Access-Control-Allow-Headers", cors.headers, asked_headers_field);
  if (cors.max_age) {
    fields.add("Access-Control-Max-Age", Digits(static_cast<uint64_t>(*cors.max_age / 1s)).view());
  }
  return fields;
}

// Without a list of rouse's, the backend may say which of its own headers a page can read.
void remove_backends_permissions(const config::Cors& cors, Fields& response) {
  response.remove_if([&cors](const Field& field) {
    constexpr std::string_view family = "Access-Control-";
    return equal_ignoring_case(field.name.substr(0, family.size()), family) &&
           !(cors.expose.empty() && equal_ignoring_case(field.name, exposed_headers_field));
  });
}

}  // namespace

std::optional<std::string_view> preflight_method(const Head& request) {
  if (request.method != "OPTIONS" || !request.fields.find("Origin")) {
    return std::nullopt;
  }
  return request.fields.find(asked_method_field);
}

Filter::Verdict Cors::on_request(Request& request, Context& context) const {
  const config::Cors& cors = *context.route().options->cors;
  const Head& head = request.head;
  const auto& decision =
      context.keep<CorsDecision>(allowed_origin(cors, head), preflight_method(head).has_value());
  if (!decision.preflight) {
    return Continue{};
  }
  return LocalReply{
      .reason = Reason::preflight,
      .fields = decision.origin.empty() ? Fields() : preflight_permissions(cors, head)};
}

void Cors::on_response(const Request& request, Head& response, Context& context) const {
  const config::Cors& cors = *context.route().options->cors;
  // Without a decision, an earlier filter has refused the request, which is as the client sent it.
  const auto* decision = context.kept<CorsDecision>();
  const std::string_view origin =
      decision != nullptr ? std::string_view(decision->origin) : allowed_origin(cors, request.head);
  const bool answers_preflight = decision != nullptr && decision->preflight;
  Fields& fields = response.fields;
  if (!answers_preflight) {
    remove_backends_permissions(cors, fields);
  }
  if (origin != "*") {
    vary_by("Origin", fields);
  }
  if (origin.empty()) {
    return;
  }
  fields.add("Access-Control-Allow-Origin", origin);
  if (cors.credentials && origin != "*") {
    fields.add("Access-Control-Allow-Credentials", "true");
  }
  // A browser ignores it on a preflight, but Gateway API has it there too.
  if (!cors.expose.empty() && (!answers_preflight || cors.wide_stars)) {
    fields.add(exposed_headers_field, as_field_list(cors.expose));
  }
}

}  // namespace rouse::proxy
