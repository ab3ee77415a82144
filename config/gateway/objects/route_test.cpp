#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "config/formats/options.h"
#include "config/gateway/objects/matches.h"
#include "config/testing/gateway.h"

namespace rouse::config::gateway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Rule parsed_rule(const std::string& inside, Kind kind = Kind::http_route) {
  const nlohmann::json object = TestGateways::json_of("spec: {rules: [{" + inside + "}]}");
  return RouteObject::parse(kind, kube::Json::parse(object.dump())).rules.at(0);
}

Route parsed_match(const std::string& inside, Kind kind = Kind::http_route) {
  return parsed_rule("matches: [{" + inside + "}]", kind).matches.at(0).route;
}

TEST(GatewayRouteObject, MatchesTakeTheFormThatRequestsAreComparedIn) {
  EXPECT_EQ(parsed_rule("").matches.at(0).route, Route{});
  EXPECT_EQ(parsed_match("path: {value: /%7ea/*/}"), Route{.path = "/~a/*"});
  EXPECT_EQ(parsed_match("path: {type: Exact, value: /a/}"), (Route{.path = "/a/", .exact = true}));
  EXPECT_EQ(parsed_match("path: {type: RegularExpression, value: '/a|/b'}"),
            (Route{.regex = "(?:/a|/b)$", .rank = 1}));
  EXPECT_EQ(parsed_match("method: GET, headers: [{name: X-A, value: a}, {name: x-a, value: b}],"
                         "queryParams: [{name: Q, value: a}, {name: q, value: b}]"),
            (Route{.methods = {"GET"},
                   .headers = {{"x-a", "a"}},
                   .query = {{"Q", "a"}, {"q", "b"}},
                   .get_implies_head = false}));
}

TEST(GatewayRouteObject, AGrpcServiceGoesBeforeAMethod) {
  const auto method = [](const std::string& inside) {
    return parsed_match("method: {" + inside + "}", Kind::grpc_route);
  };
  EXPECT_EQ(method("service: a.B, method: C"), (Route{.path = "/a.B/C", .exact = true}));
  EXPECT_EQ(method("service: a.B"), (Route{.path = "/a.B", .rank = 2}));
  EXPECT_EQ(method("method: C"), (Route{.regex = "(?:/[^/]+/C)$", .rank = 1}));
  EXPECT_EQ(method("type: RegularExpression, service: '^a|b$'").regex, "(?:/(?:a|b)/[^/]+)$");
}

TEST(GatewayRouteObject, APrefixCoversAllThatAPatternCouldMatch) {
  for (const auto& [pattern, prefix] :
       std::vector<std::pair<std::string, std::string>>{{"^/a/b/(", "/a/b/"},
                                                        {"/a/b/?(", "/a/b"},
                                                        {"/a/b(", "/a/b"},
                                                        {"/a/(|/b", "/"},
                                                        {"(", "/"}}) {
    EXPECT_EQ(covering_prefix({.regex = "(?:" + pattern + ")$"}),
              (Route{.path = prefix, .text_prefix = true}))
        << pattern;
  }
}

TEST(GatewayRouteObject, FiltersBecomeOptions) {
  const Rule rule = parsed_rule(
      "timeouts: {request: 30s1m, backendRequest: 0s}, filters: ["
      "{type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: A, value: $host}, {name: "
      "a, value: b}, {name: Host, value: b.test}], remove: [C]}},"
      "{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /$1}}},"
      "{type: CORS, cors: {allowOrigins: ['HTTPS://*.a.test:443', 'http://*:81'], allowMethods: "
      "['*'], exposeHeaders: ['*', E], allowCredentials: true}},"
      "{type: RequestMirror, requestMirror: {fraction: {numerator: 1, denominator: 8}}}]");
  EXPECT_EQ(rule.fault, std::nullopt);
  EXPECT_EQ(rule.options->timeouts, (RouteTimeouts{.request = 90s, .attempt = never}));
  EXPECT_EQ(rule.options->request_headers,
            (HeaderChanges{.set = {{"A", Template::literal("$host")}}, .remove = {"C"}}));
  EXPECT_EQ(rule.options->rewrite, (Rewrite{.path = Template::literal("/$1"),
                                            .host = Template::literal("b.test"),
                                            .verbatim_redirects = true,
                                            .whole_path = true}));
  EXPECT_EQ(rule.options->cors, (Cors{.origins = {"https://*.a.test", "http://*:81"},
                                      .headers = {"Accept", "Accept-Language", "Content-Language"},
                                      .expose = {"E"},
                                      .credentials = true,
                                      .max_age = 5s,
                                      .wide_stars = true}));
  EXPECT_EQ(rule.mirrors.at(0).percent, 12.5);
}

TEST(GatewayRouteObject, ARedirectTakesThePortOfItsSchemeOrElseOfItsListener) {
  for (const auto& [filter, port, location] :
       std::vector<std::tuple<std::string, int, std::string>>{
           {"hostname: b.test", 80, "${scheme}://b.test${request_uri}"},
           {"hostname: b.test", 8080, "${scheme}://b.test:8080${request_uri}"},
           {"scheme: https", 8080, "https://${host}${request_uri}"},
           {"scheme: https, port: 80", 80, "https://${host}:80${request_uri}"},
           {"path: {type: ReplaceFullPath, replaceFullPath: /a}", 80,
            "${scheme}://${host}/a${is_args}${args}"},
           {"path: {type: ReplacePrefixMatch, replacePrefixMatch: /a/}", 80,
            "${scheme}://${host}/a"},
           {"path: {type: ReplacePrefixMatch, replacePrefixMatch: ''}", 80,
            "${scheme}://${host}/"}}) {
    TestGateways cluster;
    cluster.listen(fmt::format("{{name: l, port: {}, protocol: HTTP}}", port));
    cluster.route("HTTPRoute a/r",
                  "{filters: [{type: RequestRedirect, requestRedirect: {"
                  "statusCode: 308, " +
                      filter + "}}]}");
    EXPECT_EQ(cluster.options_of(0).redirect,
              (Redirect{.to = format::parse_template(location),
                        .status = 308,
                        .verbatim = true,
                        .replaces_prefix = filter.find("Prefix") != std::string::npos,
                        .always = true}))
        << filter;
  }
}

TEST(GatewayRouteObject, AnExtensionIsAReferenceThatCannotBeResolved) {
  for (const std::string rule :
       {"filters: [{type: ExtensionRef}]",
        "backendRefs: [{name: web, port: 80, filters: [{type: ExtensionRef}]}]"}) {
    TestGateways cluster;
    cluster.listen();
    cluster.route("HTTPRoute a/r", "{" + rule + "}");
    EXPECT_THAT(cluster.entries(), ElementsAre("l / 500")) << rule;
    EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), "!UnsupportedValue !InvalidKind") << rule;
  }
}

TEST(GatewayRouteObject, AFilterThatCannotBeHonouredFailsItsRule) {
  const std::string header = "{type: RequestHeaderModifier, requestHeaderModifier: {set: [";
  for (const auto& [rule, reason] : std::vector<std::pair<std::string, std::string>>{
           {"filters: [{type: ExternalAuth}]", "UnsupportedValue"},
           {"filters: [" + header + "{name: Content-Length, value: a}]}}]", "UnsupportedValue"},
           {"filters: [" + header + R"({name: A, value: "a\r\nb: c"}]}}])", "UnsupportedValue"},
           {"filters: [{type: RequestRedirect, requestRedirect: {statusCode: 200}}]",
            "UnsupportedValue"},
           {"timeouts: {request: 1d}", "UnsupportedValue"},
           {"backendRefs: [{name: web, port: 80}, {name: web, port: 81, filters: [{type: CORS}]}]",
            "UnsupportedValue"},
           {"filters: [{type: URLRewrite}, {type: RequestRedirect}]", "IncompatibleFilters"},
           {"filters: [{type: CORS}, {type: CORS}]", "IncompatibleFilters"}}) {
    TestGateways cluster;
    cluster.listen();
    const std::string faulty = "{matches: [{path: {value: /a}}], " + rule + "}";
    cluster.route("HTTPRoute a/r", faulty + ", {backendRefs: [{name: web, port: 80}]}");
    EXPECT_THAT(cluster.entries(), ElementsAre("l /a 500", "l / a/web:80")) << rule;
    EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), "Accepted ResolvedRefs " + reason) << rule;

    cluster.route("HTTPRoute a/r", faulty);
    EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), "!" + reason + " ResolvedRefs") << rule;
    EXPECT_EQ(cluster.status_of("Gateway a/g").listeners.at(0).attached_routes, 0);
    EXPECT_THAT(cluster.entries(), ElementsAre("l /a 500")) << rule;
  }
}

TEST(GatewayRouteObject, AMatchThatCannotBeHonouredIsDroppedOrIfGuardedClosed) {
  TestGateways cluster;
  cluster.listen();
  const std::string rules =
      "{backendRefs: [{name: web, port: 80}], matches: [{path: {type: RegularExpression, value: "
      "'/a/(?=b)'}}, {path: {value: /c}, headers: [{type: RegularExpression, name: a, value: b}]},"
      "{path: {value: /d}}]}";
  cluster.route("HTTPRoute a/r", rules);
  EXPECT_THAT(cluster.entries(), ElementsAre("l /d a/web:80"));
  EXPECT_THAT(cluster.status_of("HTTPRoute a/r").parents.at(0).conditions.at(2).message,
              testing::StartsWith("Dropped Rule: spec.rules[0]: a pattern is not one for RE2"));
  EXPECT_THAT(cluster.problems(), IsEmpty());

  cluster.route("HTTPRoute a/r", rules, "", "rouse/allow: 10.0.0.0/8");
  EXPECT_THAT(cluster.entries(), ElementsAre("l /d a/web:80", "l /a/ 404", "l /c 404"));
}

}  // namespace
}  // namespace rouse::config::gateway
