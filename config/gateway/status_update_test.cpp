#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <utility>

#include "config/testing/gateway.h"

namespace rouse::config::gateway {
namespace {

using testing::IsEmpty;

void write_as_another(TestGateways& cluster, const std::string& uid, const std::string& status) {
  nlohmann::json object = cluster.store.written().at(uid);
  object["status"] = TestGateways::json_of(status);
  cluster.store.put(object);
}

TEST(GatewayStatus, IsWrittenOnceAndNotAgainAfterARestart) {
  TestGateways cluster;
  cluster.listen();
  cluster.route("HTTPRoute a/r");
  cluster.apply("HTTPRoute a/theirs", "parentRefs: [{name: other}, {name: g, kind: Service}]");
  cluster.apply("GatewayClass /other", "controllerName: other.test/x");
  cluster.make_services();
  EXPECT_EQ(cluster.report().statuses.size(), 3);
  EXPECT_THAT(cluster.status_of("GatewayClass /rouse").features, testing::Contains("HTTPRoute"));
  cluster.restart();
  EXPECT_THAT(cluster.report().statuses, IsEmpty());
}

TEST(GatewayStatus, APatchNamesTheVersionAndHasWhatTheSchemaRequires) {
  TestGateways cluster;
  cluster.listen("{name: l, port: 1, protocol: TCP}");
  cluster.make_services();
  cluster.services.back().addresses = {"::1", "lb.test"};
  const StatusUpdate update = cluster.report().statuses.at(1);
  const auto patch = nlohmann::json::parse(update.patch(cluster.now + 1500ms));
  EXPECT_EQ(patch["metadata"]["resourceVersion"],
            cluster.store.written().at("Gateway a/g")["metadata"]["resourceVersion"]);
  nlohmann::json expected = TestGateways::json_of(
      "addresses: [{type: IPAddress, value: '::1'}, {type: Hostname, value: lb.test}],"
      "kinds: [{group: gateway.networking.k8s.io, kind: TCPRoute}],"
      "accepted: {type: Accepted, status: 'True', reason: Accepted, message: '', "
      "observedGeneration: 1, lastTransitionTime: '1970-01-01T00:00:01Z'}");
  EXPECT_EQ(patch["status"]["addresses"], expected["addresses"]);
  EXPECT_EQ(patch["status"]["listeners"][0]["supportedKinds"], expected["kinds"]);
  EXPECT_EQ(patch["status"]["conditions"][0], expected["accepted"]);
}

TEST(GatewayStatus, ATimeChangesOnlyWithItsConditionsStatus) {
  TestGateways cluster;
  cluster.listen();
  cluster.route("HTTPRoute a/r");
  cluster.status_of("HTTPRoute a/r");
  cluster.now += 1h;
  cluster.route("HTTPRoute a/r", "{backendRefs: [{name: none, port: 80}]}");
  const auto conditions = cluster.status_of("HTTPRoute a/r").parents.at(0).conditions;
  EXPECT_THAT(conditions, testing::Each(testing::Field(&Condition::generation, 2)));
  EXPECT_EQ(conditions.at(0).since, "1970-01-01T00:00:00Z");
  EXPECT_EQ(conditions.at(1).since, "1970-01-01T01:00:00Z");
}

TEST(GatewayStatus, IsPassedOverOnlyIfAFullComparisonWouldFindItRight) {
  TestGateways cluster;
  cluster.listen();
  const std::array<std::pair<const char*, nlohmann::json>, 9> edits{
      {{"/controllerName", "a.test/x"},
       {"/parentRef/sectionName", "l"},
       {"/conditions/0/type", "PartiallyInvalid"},
       {"/conditions/0/status", "False"},
       {"/conditions/1/reason", "Other"},
       {"/conditions/1/message", "m"},
       {"/conditions/1/observedGeneration", 0},
       {"/conditions/1/lastTransitionTime", "t"},
       {"/conditions/2/type", "Conflicted"}}};
  std::mt19937 random(1);
  int passed_over = 0;
  for (int step = 0; step < 60; ++step) {
    const std::string rule = "rules: [{backendRefs: [{name: web, port: 80}]}]";
    cluster.services.front().name = "web";
    cluster.store.erase("HTTPRoute a/r");
    cluster.listen();
    cluster.apply("HTTPRoute a/r",
                  fmt::format("parentRefs: [{{name: g}}{}], {}",
                              random() % 3 == 0 ? ", {name: g, port: 80}" : "", rule));
    cluster.store.write(cluster.report(), cluster.now);

    nlohmann::json object = cluster.store.written().at("HTTPRoute a/r");
    if (const size_t change = random() % (edits.size() + 3); change < edits.size()) {
      const auto& [place, value] = edits.at(change);
      object["status"]["parents"].back()[nlohmann::json::json_pointer(place)] = value;
    } else if (change == edits.size()) {
      cluster.services.front().name = "other";
    } else if (change == edits.size() + 1) {
      cluster.listen("{name: l, port: 81, protocol: HTTP}");
    }
    cluster.store.put(object);

    const Report quick = cluster.report();
    RouteObject route = *cluster.store.objects().routes.at(0);
    passed_over += std::exchange(route.accepted_by, "").empty() ? 0 : 1;
    const auto usual = std::exchange(cluster.gateway_api, [&] {
      Objects objects = cluster.store.objects();
      objects.routes = {&route};
      return objects;
    });
    ASSERT_EQ(cluster.report(), quick) << step;
    cluster.gateway_api = usual;
  }
  EXPECT_GT(passed_over, 5);
}

TEST(GatewayStatus, WhatOthersHaveWrittenStaysInItsPlace) {
  TestGateways cluster;
  cluster.listen();
  cluster.route("HTTPRoute a/r");
  const std::string theirs =
      "{type: a.test/Own, status: 'True', reason: Theirs, message: m, lastTransitionTime: t}";
  write_as_another(cluster, "Gateway a/g",
                   "conditions: [{type: Programmed, status: Unknown}, " + theirs + "]");
  EXPECT_EQ(TestGateways::reasons(cluster.status_of("Gateway a/g").conditions),
            "!Pending Theirs Accepted ResolvedRefs");

  const std::string parents =
      "parents: [{controllerName: a.test/x, parentRef: {group: '', kind: Service, name: g, port: "
      "1, sectionName: s}, conditions: [" +
      theirs + "]}]";
  write_as_another(cluster, "HTTPRoute a/r", parents);
  EXPECT_EQ(cluster.status_of("HTTPRoute a/r").parents.at(1).controller, "rouse/test");

  cluster.store.erase("Gateway a/g");
  cluster.status_of("HTTPRoute a/r");
  EXPECT_EQ(cluster.store.written().at("HTTPRoute a/r")["status"], TestGateways::json_of(parents));
}

}  // namespace
}  // namespace rouse::config::gateway
