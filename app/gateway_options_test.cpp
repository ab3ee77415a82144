#include <map>
#include <set>
#include <string>
#include <string_view>

#include "app/gateway_testing.h"

// The weights, filters and timeouts of an HTTPRoute.
namespace rouse::app {
namespace {

class GatewayOptions : public GatewayStage {
 protected:
  void start_with(const std::string& more, std::string_view path = "/") {
    route("HTTPRoute a/r", rule_to("web", prefix(path), more) + ',' + rule_to("v3", prefix("/v3")),
          "", "rouse/scale.retention: 1m");
    start();
  }
  void start_silent_with(const std::string& timeouts) {
    start_with("timeouts: {" + timeouts + "}");
    rouse_->serve = [](FarEnd& /*backend*/) {};
  }
  std::string location_for(const std::string& redirect, std::string_view url) {
    start_with("filters: [{type: RequestRedirect, requestRedirect: {" + redirect + "}}]",
               url.starts_with("h/old") ? "/old" : "/");
    return fetch(url).field("location");
  }
  Message preflight_from(const std::string& origin) {
    return fetch("h/", "Origin: " + origin + "\r\nAccess-Control-Request-Method: PUT\r\n",
                 "OPTIONS");
  }
};

TEST_F(GatewayOptions, TheShareOfABadBackendGets500AndWeight0GetsNothing) {
  route("HTTPRoute a/r",
        "{backendRefs: [{name: web, port: 80}, {name: none, port: 80}, {name: v2, port: 80, "
        "weight: 0}]}");
  start();
  std::set<std::string> seen;
  for (int count = 0; count < 40; ++count) {
    seen.insert(ask("h/"));
  }
  EXPECT_THAT(seen, testing::ElementsAre("500", "web"));
  EXPECT_FALSE(has_noticed("v2"));
}

TEST_F(GatewayOptions, ARuleWithoutABackendGets500OrUnavailable) {
  route("HTTPRoute a/r", "{}," + rule_to("web", prefix("/web")));
  start();
  EXPECT_EQ(ask("h/"), "500");
  EXPECT_EQ(fetch("h/", "Content-Type: application/grpc\r\n", "POST").field("grpc-status"), "14");
}

TEST_F(GatewayOptions, ABackendsHeaderChangesAreItsOwnAndLieOnItsSide) {
  const auto setting = [](std::string_view value) {
    return fmt::format(
        "filters: [{{type: RequestHeaderModifier, requestHeaderModifier: {{set: [{{name: In, "
        "value: {0}}}]}}}},"
        "{{type: ResponseHeaderModifier, responseHeaderModifier: {{set: [{{name: Out, value: "
        "{0}}}, "
        "{{name: Of-{0}, value: x}}]}}}}]",
        value);
  };
  route("HTTPRoute a/r",
        fmt::format("{{{}, backendRefs: [{{name: web, port: 80, {}}}, {{name: v2, port: 80}}]}}",
                    setting("rule"), setting("web")));
  start();
  std::map<std::string, Message> responses;
  for (int count = 0; count < 40; ++count) {
    const Message response = fetch("h/");
    responses[answerer(response)] = response;
  }
  EXPECT_EQ(requests_at("web").at(0).field("in"), "web");
  EXPECT_EQ(requests_at("v2").at(0).field("in"), "rule");
  EXPECT_EQ(responses["web"].field("out"), "rule");
  EXPECT_EQ(responses["web"].field("of-web"), "x");
  EXPECT_EQ(responses["v2"].field("of-web"), "");
}

TEST_F(GatewayOptions, EveryMirrorThatIsAwakeGetsTheWholeRequest) {
  start_with(
      "filters: [{type: RequestMirror, requestMirror: {backendRef: {name: v2, port: 80}}},"
      "{type: RequestMirror, requestMirror: {backendRef: {name: v3, port: 80}}}]");
  FarEnd& client = rouse_->connect(request_for("h/", "Content-Length: 4\r\n", "POST") + "ab");
  rouse_->send(client, "cd");
  EXPECT_EQ(answerer(last_response_in(client.input)), "web");
  for (const std::string name : {"web", "v2", "v3"}) {
    EXPECT_EQ(requests_at(name).at(0).body, "abcd") << name;
  }

  put_to_sleep("v2");
  EXPECT_EQ(ask("h/"), "web");
  EXPECT_EQ(requests_at("v3").size(), 2U);
  EXPECT_FALSE(has_noticed("v2"));
}

TEST_F(GatewayOptions, ARewriteReplacesThePrefixOrTheWholePath) {
  for (const auto& [path, target] : std::map<std::string, std::string>{
           {"type: ReplaceFullPath, replaceFullPath: /new", "/new?q"},
           {"type: ReplacePrefixMatch, replacePrefixMatch: /new", "/new/x?q"},
           {"type: ReplacePrefixMatch, replacePrefixMatch: /", "/x?q"}}) {
    start_with(fmt::format("filters: [{{type: URLRewrite, urlRewrite: {{path: {{{}}}}}}}]", path),
               "/old");
    EXPECT_EQ(ask("h/old/x?q"), "web");
    EXPECT_EQ(requests_at("web").at(0).target, target);
  }
}

TEST_F(GatewayOptions, ARedirectKeepsWhatItDoesNotReplace) {
  const std::string to_prefix = "path: {type: ReplacePrefixMatch, replacePrefixMatch: ";
  EXPECT_EQ(location_for(to_prefix + "/new}", "h/old/x?q"), "http://h/new/x?q");
  EXPECT_EQ(location_for(to_prefix + "/}", "h/old/x"), "http://h/x");
  EXPECT_EQ(location_for(to_prefix + "/}", "h/old"), "http://h/");
  EXPECT_EQ(location_for("path: {type: ReplaceFullPath, replaceFullPath: /new}", "h/old/x?q"),
            "http://h/new?q");
  EXPECT_EQ(location_for("scheme: https, port: 8443", "h:80/x?q"), "https://h:8443/x?q");
}

TEST_F(GatewayOptions, ARedirectMakesNoException) {
  EXPECT_EQ(location_for("hostname: www.h", "h/"), "http://www.h/");
  EXPECT_EQ(location_for("hostname: h", "h/"), "http://h/");
  EXPECT_EQ(location_for("scheme: https", "h/.well-known/acme-challenge/x"),
            "https://h/.well-known/acme-challenge/x");
}

TEST_F(GatewayOptions, AStarInAnOriginTakesAnyNumberOfLabels) {
  start_with(
      "filters: [{type: CORS, cors: {allowOrigins: ['https://*.a.test', 'http://*'], "
      "exposeHeaders: [X]}}]");
  for (const std::string origin : {"https://x.y.a.test", "http://b.test"}) {
    EXPECT_EQ(preflight_from(origin).field("access-control-allow-origin"), origin);
    EXPECT_EQ(preflight_from(origin).field("access-control-expose-headers"), "X");
  }
  for (const std::string origin :
       {"https://a.test", "https://b.test/.a.test", "http://b.test:81"}) {
    EXPECT_EQ(preflight_from(origin).field("access-control-allow-origin"), "") << origin;
  }
  EXPECT_FALSE(has_noticed("web"));
}

TEST_F(GatewayOptions, AnyOriginIsEchoedOnlyWithCredentials) {
  start_with("filters: [{type: CORS, cors: {allowOrigins: ['*']}}]");
  EXPECT_EQ(preflight_from("https://b").field("access-control-allow-origin"), "*");
  start_with("filters: [{type: CORS, cors: {allowOrigins: ['*'], allowCredentials: true}}]");
  const Message response = fetch("h/", "Origin: https://b\r\n");
  EXPECT_EQ(response.field("access-control-allow-origin"), "https://b");
  EXPECT_EQ(response.field("access-control-allow-credentials"), "true");
  EXPECT_EQ(response.field("vary"), "Origin");
}

TEST_F(GatewayOptions, TheRequestTimeoutCountsTheHold) {
  start_silent_with("request: 10s");
  put_to_sleep("web");
  const FarEnd& held = rouse_->connect(request_for("h/"));
  EXPECT_EQ(rouse_->time_until_answered(held), 10s);
  EXPECT_EQ(verdict_at(held), "504 hold_timeout");

  const FarEnd& sent = rouse_->connect(request_for("h/"));
  rouse_->pass(4s);
  wake("web");
  EXPECT_EQ(rouse_->time_until_answered(sent), 6s);
  EXPECT_EQ(verdict_at(sent), "504 backend_timeout");
  EXPECT_THAT(rouse_->cuts(), testing::ElementsAre("2 x timeouts.request"));
}

TEST_F(GatewayOptions, TheBackendTimeoutCountsNoHoldAndBeginsAgainWithEachAttempt) {
  start_with("timeouts: {backendRequest: 10s}");
  EXPECT_EQ(ask("h/"), "web");  // Its connection is reused, so the next request may be sent again.
  rouse_->serve = [](FarEnd& /*backend*/) {};
  const FarEnd& client = rouse_->connect(request_for("h/"));
  rouse_->pass(4s);
  put_to_sleep("web");
  rouse_->close(rouse_->backends.at(0));
  rouse_->pass(30s);
  wake("web");
  EXPECT_THAT(rouse_->time_until_answered(client),
              testing::AllOf(testing::Ge(10s), testing::Lt(12s)));
  EXPECT_EQ(verdict_at(client), "504 backend_timeout");
  EXPECT_THAT(rouse_->cuts(), testing::ElementsAre("1 x timeouts.backendRequest"));
}

TEST_F(GatewayOptions, ATimeoutCutsAResponseButNoWebSocket) {
  start_silent_with("request: 10s");
  const FarEnd& client = rouse_->connect(request_for("h/"));
  rouse_->pass(4s);
  rouse_->send(rouse_->backends.at(0), "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok");
  EXPECT_EQ(rouse_->time_until_closed(client), 6s);

  const std::string upgrade = "Connection: upgrade\r\nUpgrade: websocket\r\n";
  const FarEnd& socket = rouse_->connect(request_for("h/", upgrade));
  rouse_->send(rouse_->backends.at(1), "HTTP/1.1 101 Switching Protocols\r\n" + upgrade + "\r\n");
  rouse_->pass(1min);
  EXPECT_FALSE(socket.input_ended);
}

TEST_F(GatewayOptions, ATimeoutOfZeroLiftsTheServicesFirstByte) {
  start_silent_with("request: 0s");
  EXPECT_EQ(rouse_->time_until_answered(rouse_->connect(request_for("h/"))), never);
}

}  // namespace
}  // namespace rouse::app
