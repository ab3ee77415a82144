#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "config/gateway/hostnames.h"
#include "config/model/route_limits.h"
#include "config/testing/gateway.h"

namespace rouse::config::gateway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr const char* to_web = "{backendRefs: [{name: web, port: 80}]}";

TEST(GatewayAttachment, AWildcardStandsForAnyNumberOfLabels) {
  EXPECT_EQ(common_host("*.a.test", "x.y.a.test"), "x.y.a.test");
  EXPECT_EQ(common_host("*.b.a.test", "*.test"), "*.b.a.test");
  EXPECT_EQ(common_host("a.test", ""), "a.test");
  EXPECT_EQ(common_host("*.a.test", "a.test"), std::nullopt);
  EXPECT_EQ(common_host("*.a.test", "xxa.test"), std::nullopt);
}

TEST(GatewayAttachment, ARouteGetsWhatItsHostsHaveInCommonWithEachListener) {
  TestGateways cluster;
  cluster.listen(
      "{name: name, port: 80, protocol: HTTP, hostname: x.a.test},"
      "{name: wild, port: 80, protocol: HTTP, hostname: '*.b.test'},"
      "{name: other, port: 80, protocol: HTTP, hostname: c.test}");
  cluster.route("HTTPRoute a/r", to_web, "hostnames: ['*.a.test', x.a.test, y.b.test, b.test]");
  EXPECT_THAT(cluster.entries(), ElementsAre("name x.a.test/ a/web:80", "wild y.b.test/ a/web:80"));
  const Routing& routing = cluster.translate();
  EXPECT_EQ(routing.routes.at(0).scope, routing.gateway_ports.at(0).listeners.at(0).scope);
  const auto attached = [](unsigned count) {
    return testing::Field(&Status::Listener::attached_routes, count);
  };
  EXPECT_THAT(cluster.status_of("Gateway a/g").listeners,
              ElementsAre(attached(1), attached(1), attached(0)));
}

TEST(GatewayAttachment, ARefusalHasItsReasonAndMakesNoService) {
  for (const auto& [spec, verdict] : std::vector<std::pair<std::string, std::string>>{
           {"parentRefs: [{name: g, sectionName: x}]", "!NoMatchingParent"},
           {"parentRefs: [{name: g, port: 82}]", "!NoMatchingParent"},
           {"parentRefs: [{name: g, sectionName: l, port: 81}]", "!NoMatchingParent"},
           {"parentRefs: [{name: g, port: 81}]", "!NotAllowedByListeners"},
           {"parentRefs: [{name: g}], hostnames: [b.test]", "!NoMatchingListenerHostname"}}) {
    TestGateways cluster;
    cluster.listen(
        "{name: l, port: 80, protocol: HTTP, hostname: a.test}, {name: t, port: 81, protocol: "
        "TCP}");
    cluster.apply("HTTPRoute a/r", fmt::format("{}, rules: [{}]", spec, to_web));
    EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), verdict + " ResolvedRefs") << spec;
    EXPECT_THAT(cluster.entries(), IsEmpty());
    EXPECT_THAT(cluster.translate().services, IsEmpty());
  }
}

TEST(GatewayAttachment, AListenerAdmitsOnlyTheNamespacesThatItNames) {
  const auto admitted_by = [](const std::string& namespaces) {
    TestGateways cluster;
    cluster.store.namespace_labels = {{"a", {}}, {"b", {{"team", "x"}}}, {"c", {{"team", "y"}}}};
    cluster.listen("{name: l, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {" +
                   namespaces + "}}}");
    for (const std::string name : {"a", "b", "c", "d"}) {
      cluster.route("HTTPRoute " + name + "/r", to_web, "hostnames: [" + name + "]");
    }
    std::string hosts;
    for (const RouteEntry& entry : cluster.translate().routes) {
      hosts += entry.route.host;
    }
    return hosts;
  };
  EXPECT_EQ(admitted_by(""), "a");
  EXPECT_EQ(admitted_by("from: All"), "abcd");
  EXPECT_EQ(admitted_by("from: Selector"), "");
  EXPECT_EQ(admitted_by("from: Selector, selector: {matchLabels: {team: x}}"), "b");
  EXPECT_EQ(admitted_by("from: Selector, selector: {matchExpressions: [{key: team, operator: NotIn,"
                        "values: [x]}]}"),
            "ac");
}

TEST(GatewayAttachment, GatewaysAreNeverMerged) {
  TestGateways cluster;
  cluster.listen();
  cluster.apply("Gateway a/h",
                "gatewayClassName: rouse, listeners: [{name: l, port: 80, protocol: HTTP}]");
  cluster.route("HTTPRoute a/r");
  ASSERT_EQ(cluster.translate().routes.size(), 1);
  EXPECT_EQ(cluster.translate().routes[0].scope, "Gateway/a/g:80/l");
  EXPECT_EQ(cluster.translate().gateway_ports.size(), 2);
  EXPECT_EQ(cluster.report().services.size(), 2);
}

TEST(GatewayAttachment, TheOldestRouteAndItsFirstRuleComeFirst) {
  TestGateways cluster;
  cluster.listen();
  cluster.route("HTTPRoute a/z", std::string("{backendRefs: [{name: web, port: 81}]},") + to_web);
  cluster.route("HTTPRoute a/r", "{}");
  EXPECT_THAT(cluster.entries(), ElementsAre("l / a/web:81", "l / a/web:80", "l / 500"));
}

TEST(GatewayAttachment, AHostHasOnlyTheKindOfItsOldestRoute) {
  TestGateways cluster;
  cluster.listen();
  cluster.route("GRPCRoute a/r", to_web, "hostnames: [a.test]");
  cluster.route("HTTPRoute a/r", to_web, "hostnames: [a.test]");
  cluster.route("HTTPRoute a/s", to_web, "hostnames: [b.test]");
  EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), "!HostnameConflict ResolvedRefs");
  EXPECT_THAT(cluster.entries(), ElementsAre("l a.test/ a/web:80", "l b.test/ a/web:80"));
  const auto tells_of_loss = testing::Contains(testing::HasSubstr(R"(not serve "a.test")"));
  EXPECT_THAT(cluster.problems(), testing::Not(tells_of_loss));

  cluster.route("HTTPRoute a/s", to_web, "hostnames: [a.test, b.test]");
  EXPECT_EQ(cluster.verdict_on("HTTPRoute a/s"), "Accepted ResolvedRefs");
  EXPECT_THAT(cluster.problems(), tells_of_loss);
}

TEST(GatewayAttachment, ARouteCountsOnAListenerThatIsNotServed) {
  TestGateways cluster;
  cluster.listen("{name: l, port: 443, protocol: HTTPS}");
  cluster.route("HTTPRoute a/r", to_web, "", "rouse/scale.retention: 1m");
  EXPECT_EQ(cluster.status_of("Gateway a/g").listeners.at(0).attached_routes, 1);
  EXPECT_THAT(cluster.entries(), IsEmpty());
  EXPECT_TRUE(cluster.settings_of("a/web:80").scaled());
}

TEST(GatewayAttachment, ARouteOverALimitTakesNothingFromOthers) {
  TestGateways cluster;
  std::string listeners;
  std::string hosts;
  std::string matches;
  for (int number = 1; number <= 40; ++number) {
    listeners += fmt::format("{{name: l{0}, port: {0}, protocol: HTTP}},", number);
    hosts += fmt::format("h{},", number);
    matches += fmt::format("{{path: {{value: /{}}}}},", number);
  }
  cluster.listen(listeners);
  cluster.route("HTTPRoute a/big", "{matches: [" + matches + "]}", "hostnames: [" + hosts + "]");
  cluster.route("HTTPRoute a/r");
  EXPECT_EQ(cluster.verdict_on("HTTPRoute a/big"), "!TooMany ResolvedRefs");
  EXPECT_EQ(cluster.entries().size(), 40);
}

TEST(GatewayAttachment, NoNamespaceCanPushAnothersGuardAside) {
  TestGateways cluster;
  cluster.listen("{name: l, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}");
  const std::string pattern = "{path: {type: RegularExpression, value: /admin.*}},";
  std::string many;
  for (size_t count = 0; count < most_patterns_of_a_host; ++count) {
    many += pattern;
  }
  cluster.route("HTTPRoute b/r", "{matches: [" + many + "]}");
  cluster.route("HTTPRoute a/r",
                "{matches: [" + pattern + "], backendRefs: [{name: web, port: 80}]}");
  cluster.services.front().annotations = {{"allow", "10.0.0.0/8"}};
  EXPECT_EQ(cluster.verdict_on("HTTPRoute a/r"), "!TooMany ResolvedRefs");
  EXPECT_EQ(cluster.entries().back(), "l /admin 404");
}

}  // namespace
}  // namespace rouse::config::gateway
