#include "config/model/route_options.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

#include "config/formats/options.h"
#include "config/load/print.h"
#include "config/model/route_limits.h"
#include "config/route_set.h"
#include "config/testing/loading.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr const char* some_forward_auth = "auth: {forward: {url: 'http://a.test'}}";

// `other` is a service with a route of its own, and `db` has only a tunnel.
std::string file_with_options(const std::string& app, const std::string& db = "") {
  return fmt::format(
      "listeners: [{{address: ':1', tls: {{}}}}, {{address: ':2', tcp: db}}]\n"
      "defaults: {{kubernetes: {{}}}}\n"
      "services: {{app: {{{}}}, db: {{{}}}, other: {{routes: [{{host: o}}]}}}}",
      app, db);
}

TEST(RouteOptionSettings, EachReachesItsOwnField) {
  const std::string text = file_with_options(R"(routes: [{
    regex: '/v[0-9]+/(.*)', methods: [put, GET, get], query: {debug: 1},
    allow: [10.0.0.0/8], deny: '10.9.0.0/16, ::1', rate: {requests: 10, per: 1m, burst: 50},
    redirect_https: true, redirect: {to: 'https://é.test/$1', status: 301},
    cors: {origins: 'https://*.A.test', methods: [get], headers: '*', expose: X-A, credentials: true, max_age: 1h},
    auth: {forward: {url: 'http://a.test/auth', headers: [X-User], signin: /in, timeout: 1s, verify: no}},
    max_body: 10MiB, rewrite: {path: /$1, host: localhost},
    request_headers: {set: {X-Env: $1}, remove: [X-Debug]}, response_headers: {add: {Host: b}},
    compress: true, split: {app: 90, other: 0}, mirror: {service: other, percent: 10%},
    affinity: cookie}])");
  ASSERT_THAT(messages_for(text), IsEmpty());
  const RouteOptions options{
      .allow = std::vector{*Cidr::parse("10.0.0.0/8")},
      .deny = std::vector{*Cidr::parse("10.9.0.0/16"), *Cidr::parse("::1")},
      .rate = Rate{.requests = 10, .per = 1min, .burst = 50},
      .redirect_https = true,
      .redirect = Redirect{.to = format::parse_template("https://%C3%A9.test/$1"), .status = 301},
      .cors = Cors{.origins = {"https://*.a.test"},
                   .methods = {"GET"},
                   .expose = {"X-A"},
                   .credentials = true,
                   .max_age = 1h},
      .auth = Auth{.forward = ForwardAuth{.url = Template::literal("http://a.test/auth"),
                                          .headers = {"x-user"},
                                          .signin = Template::literal("/in"),
                                          .timeout = 1s,
                                          .verify = false}},
      .max_body = 10 << 20,
      .rewrite =
          Rewrite{.path = format::parse_template("/$1"), .host = Template::literal("localhost")},
      .request_headers =
          HeaderChanges{.set = {{"X-Env", Template::literal("$1")}}, .remove = {"X-Debug"}},
      .response_headers = HeaderChanges{.add = {{"Host", Template::literal("b")}}},
      .compress = true,
      .split = Split{.weights = {{"app", 90}, {"other", 0}}},
      .mirror = Mirror{.service = "other", .percent = 10},
      .affinity = Affinity{.by_cookie = true}};
  const Route route{.regex = "/v[0-9]+/(.*)",
                    .methods = {"GET", "PUT"},
                    .query = {{"debug", "1"}},
                    .options = SharedValue(options)};
  const Config config = config_from(text);
  EXPECT_TRUE(config.services.at(0).routes.at(0) == route) << to_yaml(config);
  EXPECT_TRUE(config_from(to_yaml(config)) == config);
}

TEST(RouteOptionSettings, EachMistakeGetsOneMessage) {
  const std::string auth = some_forward_auth;
  for (const auto& [app, message] : std::vector<std::pair<std::string, std::string>>{
           {"allow: []", "allow: is empty, so it would refuse everyone"},
           {"allow: ", "allow: has no value; to let everyone in, write false"},
           {"allow: ' , '", "allow: must not be empty"},
           {"allow: true", "is not an IP address"},
           {"routes: [{deny: '10.0.0.1 a.test'}]", R"(routes.deny: "a.test" is not an IP address)"},
           {"routes: [{auth: }]", "routes.auth: has no value"},
           {"auth: true", "expected a map of settings (basic, keys, forward, client_certificate)"},
           {"auth: {basic: {users: a}}", R"(unknown key "users"; the valid ones are file, realm)"},
           {"basic: {}", R"(did you mean "auth.basic"?)"},
           {"query: {a: b}", R"(did you mean "routes.query"?)"},
           {"routes: [{ready: {path: /}}]", R"(unknown key "ready"; it belongs on a service)"},
           {"routes: [{}, {allow: '::1'}]", "with another allow, deny or auth"},
           {"allow: '::1', routes: [{allow: false}, {}]", "with another allow, deny or auth"},
           {"auth: {}", "auth: needs one of basic, keys, forward, client_certificate"},
           {"auth: {basic: }", "auth: needs one of"},
           {"auth: {basic: {}, keys: {}}", "takes one kind, but this has basic and keys"},
           {"auth: {basic: {realm: a}}", R"(auth.basic: "file" is required)"},
           {"auth: {keys: {secret: a}}", "auth.keys.secret: is only for annotations"},
           {"tls: {ca_secret: a}", "tls.ca_secret: is only for annotations"},
           {"auth: {forward: {url: a.test}}", "must start with http:// or https://"},
           {"auth: {forward: {url: 'http://auth.$host/'}}", "would let a client choose the server"},
           {"auth: {forward: {url: 'http://a', headers: [Host]}}", "only by rewrite.host"},
           {"rate: {per: 1s}", R"("requests" is required)"},
           {"rate: {requests: 0}", "is not a whole number from 1"},
           {"redirect: {to: a.test}", "must start with http:// or https://"},
           {"redirect: {to: //a.test}", "must start with http:// or https://"},
           {"redirect: {to: $http_referer}", "must start with http:// or https://"},
           {"redirect: {to: /a, status: 304}", "is not one of 301, 302, 303, 307, 308"},
           {"redirect: {to: /$request_url}", R"(did you mean "request_uri"?)"},
           {"rewrite: {}", R"(needs "path", "host" or "model")"},
           {"rewrite: {path: a}", R"(must start with "/")"},
           {"rewrite: {path: /$0}", "the groups are $1 to $9"},
           {"rewrite: {host: 'http://a'}", "without scheme or path"},
           {"rewrite: {path: /$1}", "uses $1, but the route has no regex"},
           {"routes: [{regex: /(a), redirect: {to: /$2}}]", "routes.regex: has no group 2"},
           {"routes: [{regex: '/(?!a)'}]", "is not a regular expression for RE2"},
           {R"(routes: [{regex: '\.(php|asp)$'}])", "routes.regex: can never match"},
           {"routes: [{regex: '(?i)admin/.*'}]", "routes.regex: can never match"},
           {"routes: [{regex: /a, path: /b}]", "stands in place of path and exact"},
           {"routes: [{regex: /a, exact: true}]", "stands in place of path and exact"},
           {"strip_prefix: true, routes: [{regex: /a}]", "has no prefix for strip_prefix"},
           {"routes: [{methods: []}]", "routes.methods: must not be empty"},
           {"request_headers: {set: {Content-Length: 1}}", "only rouse may write"},
           {"request_headers: {remove: [host]}", "only by rewrite.host"},
           {"response_headers: {add: {Connection: close}}", "only rouse may write"},
           {"response_headers: {remove: [Rouse_Reason]}", "forward auth relies on it"},
           {"request_headers: {set: {rouse-auth-call: ''}}", "forward auth relies on it"},
           {"response_headers: {set: {A: 1, a: 2}}", "is there twice"},
           {R"(response_headers: {set: {A: "b\r\nc: d"}})", "must not hold a line break"},
           {"ready: {headers: {Transfer-Encoding: chunked}}", "only rouse may write"},
           {"cors: {origins: []}", "cors.origins: must not be empty"},
           {"cors: {origins: a.test}", "is not an origin such as"},
           {"cors: {origins: '*', credentials: true}",
            "would let any site act as a logged-in user"},
           {"cors: {origins: ['null'], credentials: true}", "would let any site act"},
           {"split: {app: 0, other: 0}", "needs a service with a weight above 0"},
           {"split: {app: 1, others: 1}", R"(no service "others"; did you mean "other"?)"},
           {"routes: [{split: {db: 1}}]", R"(routes.split: "db" takes only tunnels)"},
           {"mirror: {service: app}", "would get each request twice"},
           {"mirror: {service: other, percent: 101}", "is not a number from 0 to 100"},
           {"affinity: true", "is neither cookie nor false"},
           {"routes: [{host: a, tls: passthrough, methods: GET}]", "takes no path"},
           {"routes: [{host: a, tls: passthrough, compress: true}]", "cannot work on a tunnel"},
           {fmt::format("routes: [{{host: a, tls: passthrough, {}}}]", auth),
            "cannot work on a tunnel"},
           {"routes: [{host: a, tls: passthrough}], " + auth, "cannot work on a tunnel"},
           {"routes: [{}, {host: a, tls: passthrough}], " + auth, "get round the service's auth"},
       }) {
    const std::string text = file_with_options(app);
    EXPECT_THAT(messages_for(text), ElementsAre(HasSubstr(message))) << app;
    EXPECT_FALSE(load_text(text, test_file).config) << app;
  }
}

TEST(RouteOptionSettings, APatternNeedNotBeginWithItsSlash) {
  for (const char* regex : {"^/a", "(?i)^/A", R"(.*\.php$)", R"(\/a)", "(a|/b)", "a*", R"(\.?)",
                            "[^a]b", "(?:^|x)/.*?", R"(\B/)", "/aaaaaaaaaaaaaaaa"}) {
    EXPECT_THAT(messages_for(file_with_options(fmt::format("routes: [{{regex: '{}'}}]", regex))),
                IsEmpty());
  }
}

TEST(RouteOptionSettings, AHeaderThatSeemsToHaveAVariableGetsAWarning) {
  for (const char* option : {"request_headers: {set: {Authorization: 'Bearer ${TOKEN}'}}",
                             "routes: [{response_headers: {add: {A: $remote_addr}}}]"}) {
    EXPECT_THAT(messages_for(file_with_options(option)),
                ElementsAre(testing::ContainsRegex("warning: .* sent as it is written")));
  }
  EXPECT_THAT(messages_for(file_with_options("request_headers: {set: {A: pa$sword $5}}")),
              IsEmpty());
}

TEST(RouteOptionSettings, ATunnelTakesAddressesAndNeverIgnoresAuth) {
  const std::string auth = some_forward_auth;
  EXPECT_THAT(messages_for(file_with_options(
                  "routes: [{}, {host: a, tls: passthrough, allow: ['::1'], auth: false}], " + auth,
                  "allow: ['::1'], deny: ['::2']")),
              IsEmpty());
  EXPECT_THAT(messages_for(file_with_options("", "rate: {requests: 1}")),
              ElementsAre(HasSubstr("rate: cannot work on a tunnel")));
  EXPECT_THAT(messages_for(file_with_options("", auth)),
              ElementsAre(HasSubstr("auth: cannot work on a tunnel")));
  EXPECT_THAT(messages_for(file_with_options("", "routes: [{host: d}], " + auth)),
              ElementsAre(HasSubstr("auth: would not hold for the listener")));

  const std::string inheriting =
      "listeners: [{address: ':2', tcp: db}]\ndefaults: {kubernetes: {}, compress: true, " + auth +
      "}\n";
  EXPECT_THAT(messages_for(inheriting + "services: {db: }"),
              ElementsAre(HasSubstr("auth: would not hold for the listener")));
  EXPECT_THAT(messages_for(inheriting + "services: {db: {auth: false}}"), IsEmpty());
}

TEST(RouteOptionSettings, ClientCertificatesNeedATlsListener) {
  EXPECT_THAT(messages_for("services: {a: {kubernetes: {}, auth: {client_certificate: {ca: c}}}}"),
              testing::Contains(HasSubstr("auth.client_certificate: needs a listener with tls")));
}

TEST(RouteOptionSettings, AHostTakesOnlySoManyPatterns) {
  std::string routes;
  for (size_t i = 0; i <= most_patterns_of_a_host; ++i) {
    routes += fmt::format("{{regex: /{}}},", i);
  }
  EXPECT_THAT(messages_for(file_with_options("routes: [" + routes + "]")),
              ElementsAre(HasSubstr("routes.regex: a host takes")));
}

TEST(RouteOptionSettings, ATargetOfASplitOrMirrorNeedsNoRoutes) {
  const std::string text = R"(
defaults: {kubernetes: {}, mirror: {service: shadow}}
services: {app: {split: {app: 9, next: 1}}, next: {protocol: http2}, shadow: })";
  ASSERT_THAT(messages_for(text), IsEmpty());
  const Config config = config_from(text);
  const RouteSet set = routes_of(config);
  ASSERT_EQ(set.routes.size(), 1);
  EXPECT_EQ(set.routes[0].service, "app");
  EXPECT_TRUE(config.services.at(1).speaks_http() && config.services.at(2).speaks_http());
  EXPECT_TRUE(config_from(to_yaml(config)) == config);
}

TEST(RouteOptionSettings, TheGuardsOfATargetAreNotSkippedInSilence) {
  const auto messages = [](const char* app, const char* next) {
    return messages_for(
        fmt::format("defaults: {{kubernetes: {{}}}}\nservices: {{app: {{split: {{next: 1}}, {}}}, "
                    "next: {{allow: ['::1'], {}}}}}",
                    app, next));
  };
  EXPECT_THAT(messages("", ""), ElementsAre(HasSubstr(": allow: does not hold for the requests")));
  EXPECT_THAT(messages("", "routes: [{host: n}]"),
              ElementsAre(testing::AllOf(HasSubstr(": allow: does not hold"),
                                         testing::Not(HasSubstr("warning")))));
  EXPECT_THAT(messages("allow: ['::1']", "routes: [{host: n}]"), IsEmpty());
}

TEST(RouteOptionSettings, ARoutesOwnWinAndFalseTurnsThemOff) {
  const RouteSet set = routes_of(config_from(file_with_options(std::string(some_forward_auth) + R"(,
    allow: ['::1'], rate: {requests: 1},
    routes: [{path: /a}, {path: /b, auth: false}, {path: /c, rate: {requests: 2}},
             {path: /c, methods: GET, rate: {requests: 2}}, {path: /d, auth: off, allow: no, rate: false},
             {path: /c, model: m, rate: {requests: 2}}, {path: /c, model: n, rate: {requests: 2}}])")));
  const auto options = [&set](size_t index) { return *set.routes.at(index).route.options; };
  EXPECT_TRUE(options(0).auth && options(0).allow && options(0).rate->requests == 1);
  EXPECT_TRUE(!options(1).auth && options(1).allow);
  EXPECT_EQ(options(2).rate->requests, 2);
  EXPECT_EQ(options(0).rate_scope, options(1).rate_scope);
  EXPECT_NE(options(2).rate_scope, options(0).rate_scope);
  EXPECT_NE(options(2).rate_scope, options(3).rate_scope);
  EXPECT_TRUE(options(4) == RouteOptions{});
  EXPECT_NE(options(5).rate_scope, options(6).rate_scope);
}

TEST(RouteOptionSettings, RoutesWithoutTheirOwnAllocateNone) {
  const Config config = config_from(file_with_options("compress: true, routes: [{}, {path: /a}]"));
  const RouteSet set = routes_of(config);
  const RouteOptions* none = &*SharedValue<RouteOptions>();
  EXPECT_EQ(&*config.services.at(0).routes.at(0).options, none);
  EXPECT_EQ(&*config.services.at(2).route_options, none);
  EXPECT_EQ(&*set.routes.at(0).route.options, &*set.routes.at(1).route.options);
  EXPECT_EQ(&*set.routes.at(2).route.options, none);
}

TEST(RouteOptionSettings, SplitsReplaceTheDefaultsAndHeadersMergeWithThem) {
  const Config config = config_from(R"(
defaults: {kubernetes: {}, split: {b: 1}, response_headers: {set: {A: 1}}}
services: {a: {split: {a: 1}, response_headers: {set: {B: 2}}}, b: {routes: [{host: b}]}})");
  const RouteOptions& options = *config.services.at(0).route_options;
  EXPECT_EQ(options.split->weights.size(), 1);
  EXPECT_EQ(options.response_headers->set.size(), 2);
}

TEST(RouteOptionSettings, NoSecretIsPrintedOrQuoted) {
  const Loaded loaded = load_text(R"(
cluster: {ingress_class: rouse}
defaults: {request_headers: {set: {X-Api-Token: hunter2}}, ready: {headers: {Authorization: hunter2}}}
services:
  a:
    kubernetes: {}
    routes: [{query: {token: hunter2}, response_headers: {add: {Set-Cookie: $hunter2, X-Env: test}}}]
    auth: {forward: {url: "http://a.test/?key=hunter2"}})",
                                  test_file);
  ASSERT_TRUE(loaded.config) << testing::PrintToString(loaded.messages);
  const std::string text = to_yaml(*loaded.config, loaded.defaults, Secrets::hidden);
  EXPECT_THAT(text, Not(HasSubstr("hunter2")));
  EXPECT_THAT(text, HasSubstr("X-Env: test"));

  for (const char* app :
       {"auth: {keys: hunter2}", "auth: {keys: [hunter2]}", "auth: {basic: 'a:hunter2'}",
        "auth: hunter2", "auth: {forward: {url: 'http://a:hunter2@b'}}",
        "request_headers: 'X-A: hunter2'", "request_headers: {set: {'X-A: hunter2': b}}",
        R"(request_headers: {set: {A: "hunter2\0"}})"}) {
    EXPECT_THAT(messages_for(file_with_options(app)), ElementsAre(Not(HasSubstr("hunter2"))))
        << app;
  }
}

}  // namespace
}  // namespace rouse::config
