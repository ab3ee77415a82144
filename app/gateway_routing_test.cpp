#include <string>
#include <string_view>

#include "app/gateway_testing.h"

// Which route of a Gateway a plain HTTP request takes.
namespace rouse::app {
namespace {

class GatewayRouting : public GatewayStage {
 protected:
  std::string ask_for_model(std::string_view url, std::string_view model) {
    const std::string body = fmt::format(R"({{"model": "{}"}})", model);
    const std::string head =
        request_for(url, fmt::format("Content-Length: {}\r\n", body.size()), "POST");
    return answerer(last_response_in(rouse_->connect(head + body).input));
  }
};

TEST_F(GatewayRouting, ItsPortIsAsPublicAsAListenerOfTheFile) {
  route("HTTPRoute a/r");
  start();
  EXPECT_EQ(ask("h/", "X-Forwarded-For: 1.2.3.4\r\n"), "web");
  EXPECT_EQ(requests_at("web").back().field("x-forwarded-for"), "10.0.0.1");
  rouse_->connect(request_for("h/", "X-Forwarded-For: 1.2.3.4\r\n"), "10.9.0.1");
  EXPECT_EQ(requests_at("web").back().field("x-forwarded-for"), "1.2.3.4, 10.9.0.1");
  EXPECT_EQ(verdict_at(rouse_->connect_http2(proxy::test::http2_get(1))), "200");
  EXPECT_EQ(ask("h/a/../b"), "400");
  EXPECT_EQ(verdict_at(rouse_->connect("\x16\x03\x01\r\n\r\n")), "400 bad_request");

  rouse_->serve = [](FarEnd& /*backend*/) {};
  EXPECT_EQ(rouse_->time_until_answered(rouse_->connect(request_for("h/"))),
            config::ServiceTimeouts().first_byte);
}

TEST_F(GatewayRouting, ARequestWaitsForItsServiceToWake) {
  route("HTTPRoute a/r", rule_to("web"), "", "rouse/scale.retention: 1m");
  start();
  put_to_sleep("web");
  const FarEnd& client = rouse_->connect(request_for("h/"));
  rouse_->pass(30s);
  EXPECT_TRUE(has_noticed("web"));
  wake("web");
  EXPECT_EQ(verdict_at(client), "200");
}

TEST_F(GatewayRouting, APortSeesNoRouteOfAnIngressOrAnotherPort) {
  listen("{name: l, port: 80, protocol: HTTP}, {name: m, port: 81, protocol: HTTP}");
  apply("HTTPRoute a/r", "parentRefs: [{name: g, port: 81}], rules: [" + rule_to("v2") + "]");
  ingress("a", "i", {"h/"});
  start(80);
  EXPECT_EQ(ask("h/"), "404");
  start(81);
  EXPECT_EQ(ask("h/"), "v2");
  start(82);
  EXPECT_TRUE(rouse_->connect().input_ended);
  EXPECT_TRUE(rouse_->rig.is_empty());
}

TEST_F(GatewayRouting, AHostGetsOnlyTheRoutesOfItsNarrowestListener) {
  listen(
      "{name: wide, port: 80, protocol: HTTP, hostname: '*.test'},"
      "{name: narrow, port: 80, protocol: HTTP, hostname: '*.b.test'},"
      "{name: bare, port: 80, protocol: HTTP, hostname: c.b.test}");
  apply("HTTPRoute a/w",
        "parentRefs: [{name: g, sectionName: wide}], rules: [" + rule_to("web") + "]");
  apply("HTTPRoute a/n", "parentRefs: [{name: g, sectionName: narrow}], rules: [" +
                             rule_to("v2", prefix("/n")) + "]");
  start();
  EXPECT_EQ(ask("b.test/n"), "web");
  EXPECT_EQ(ask("X.y.B.test.:80/n"), "v2");
  EXPECT_EQ(ask("x.b.test/other"), "404");
  EXPECT_EQ(ask("c.b.test/n"), "404");
  for (const std::string host : {"test", ".test", "xtest", "other"}) {
    EXPECT_EQ(ask(host + "/n"), "404") << host;
  }
}

TEST_F(GatewayRouting, ARequestFallsThroughToWiderHosts) {
  route("HTTPRoute a/any", rule_to("web") + ',' + rule_to("web", prefix("/a/long")));
  route("HTTPRoute a/wild", rule_to("v2", prefix("/w")), "hostnames: ['*.test']");
  route("HTTPRoute a/name", rule_to("v3", prefix("/a")), "hostnames: [x.y.test]");
  route("HTTPRoute a/closed", rule_to("v3", prefix("/c")), "hostnames: [x.y.test]",
        "rouse/allow: nonsense");
  start();
  EXPECT_EQ(ask("x.y.test/a/long"), "v3");
  EXPECT_EQ(ask("x.y.test/w"), "v2");
  EXPECT_EQ(ask("x.y.test/other"), "web");
  EXPECT_EQ(ask("x.y.test/c"), "404");
  EXPECT_EQ(ask("other/w"), "web");
}

TEST_F(GatewayRouting, NoWiderHostLeadsRoundAGuard) {
  route("HTTPRoute a/guard", rule_to("web", prefix("/admin")), "hostnames: [h]",
        "rouse/allow: '[1.2.3.4]'");
  const std::string rewrite =
      "filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, "
      "replacePrefixMatch: /}}}]";
  // A wider route may have a guard of its own, and a path that is longer.
  for (const std::string own_guard : {"", "rouse/deny: '[4.3.2.1]'"}) {
    route("HTTPRoute a/open",
          fmt::format("{},{},{}", rule_to("web"), rule_to("web", prefix("/Admin/x")),
                      rule_to("web", prefix("/strip"), rewrite)),
          "", own_guard);
    start();
    EXPECT_EQ(ask("h/admin"), "403");
    for (const std::string path : {"/Admin", "/Admin/x", "//admin", "/admin;x", "/strip/admin"}) {
      EXPECT_EQ(ask('h' + path), "404") << path;
    }
    EXPECT_FALSE(has_noticed("web"));
    EXPECT_EQ(ask("h/strip/other"), "web");
    EXPECT_EQ(ask("other/Admin"), "web");
  }
}

TEST_F(GatewayRouting, AModelChoosesAmongRoutesAndGetsRoundNoGuard) {
  route("HTTPRoute a/big", rule_to("web"), "", "rouse/model: big");
  route("HTTPRoute a/small", rule_to("v2"), "", "rouse/model: small");
  route("HTTPRoute a/guard", rule_to("web", prefix("/admin")), "hostnames: [h]",
        "rouse/allow: '[1.2.3.4]'");
  start();
  EXPECT_EQ(ask_for_model("h/v1/chat", "big"), "web");
  EXPECT_EQ(ask_for_model("h/v1/chat", "small"), "v2");
  EXPECT_EQ(ask_for_model("h/v1/chat", "other"), "404");
  EXPECT_EQ(ask_for_model("h/Admin", "big"), "404");
  EXPECT_THAT(fetch("h/v1/models").body, testing::HasSubstr("small"));

  FarEnd& client = rouse_->connect(request_for("h/", "Content-Length: 16\r\n", "POST"));
  route("HTTPRoute a/big", rule_to("web"), "", "rouse/model: small");
  route("HTTPRoute a/small", rule_to("v2"), "", "rouse/model: big");
  update();
  rouse_->send(client, R"({"model": "big"})");
  EXPECT_EQ(answerer(last_response_in(client.input)), "v2");
}

TEST_F(GatewayRouting, AMethodMatchesOnlyItself) {
  route("HTTPRoute a/r", rule_to("web", "method: GET"));
  start();
  EXPECT_EQ(ask("h/"), "web");
  EXPECT_EQ(ask("h/", "", "HEAD"), "404");
}

TEST_F(GatewayRouting, AHeaderMatchSeesUpgradeAndItsGuardEverySpelling) {
  const std::string sockets = "headers: [{name: Upgrade, value: websocket}]";
  route("HTTPRoute a/sockets", rule_to("v2", sockets));
  route("HTTPRoute a/rest", rule_to("web"));
  start();
  EXPECT_EQ(ask("h/"), "web");
  EXPECT_FALSE(has_noticed("v2"));
  fetch("h/", "Connection: Upgrade\r\nUpgrade: websocket\r\n");
  EXPECT_TRUE(has_noticed("v2"));

  route("HTTPRoute a/sockets", rule_to("web", sockets), "", "rouse/allow: '[1.2.3.4]'");
  start();
  EXPECT_EQ(ask("h/"), "web");
  EXPECT_EQ(ask("h/", "Connection: Upgrade\r\nUpgrade: websocket\r\n"), "403");
  EXPECT_EQ(ask("h/", "Connection: Upgrade\r\nUpgrade: WebSocket\r\n"), "404");
}

TEST_F(GatewayRouting, ADozeStepIsOutOfReachThroughAnyRuleRewriteOrMirror) {
  services.front().annotations = {{"scale.retention", "1h"},
                                  {"doze.after", "1m"},
                                  {"doze.pause", "[{post: /sleep}]"},
                                  {"doze.resume", "[{post: /wake}]"}};
  route("HTTPRoute a/r",
        rule_to("web") + ',' +
            rule_to("web", prefix("/x"),
                    "filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, "
                    "replaceFullPath: /sleep}}}]") +
            ',' +
            rule_to("v2", prefix("/wake"),
                    "filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: "
                    "80}}}]"));
  start();
  EXPECT_EQ(ask("h/sleep", "", "POST"), "404");
  EXPECT_EQ(ask("h/x", "", "POST"), "404");
  EXPECT_EQ(ask("h/wake", "", "POST"), "v2");
  EXPECT_THAT(requests_at("web"), testing::IsEmpty());
  EXPECT_EQ(ask("h/other", "", "POST"), "web");
}

TEST_F(GatewayRouting, OfTwoEqualMatchesTheOlderWins) {
  route("HTTPRoute a/oldest", rule_to("web", "headers: [{name: a, value: one}]"));
  route("HTTPRoute a/older", rule_to("v2", "headers: [{name: b, value: two}]"));
  route("HTTPRoute a/newest", rule_to("v3", "headers: [{name: a, value: three}]"));
  start();
  EXPECT_EQ(ask("h/", "A: one\r\nB: two\r\n"), "web");
  EXPECT_EQ(ask("h/", "A: three\r\nB: two\r\n"), "v2");
  EXPECT_EQ(ask("h/", "A: three\r\n"), "v3");
}

}  // namespace
}  // namespace rouse::app
