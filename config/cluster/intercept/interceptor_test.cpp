#include "config/cluster/intercept/interceptor.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <vector>

#include "config/model/route_options.h"
#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct InterceptingCluster : TestObjects {
  explicit InterceptingCluster(const std::string& file = "")
      : TestObjects(file, "advertise: 10.0.0.1") {}

  // Each as "NAME requests" or "NAME tunnels".
  std::vector<std::string> ports() {
    std::vector<std::string> lines;
    for (const PrivatePort& port : translate().private_ports) {
      lines.push_back(port.name +
                      (port.traffic == PrivatePort::Traffic::requests ? " requests" : " tunnels"));
    }
    return lines;
  }

  RouteEntry route_of(const std::string& scope) {
    const auto& all = translate().routes;
    return all.at(
        static_cast<size_t>(std::ranges::find(all, scope, &RouteEntry::scope) - all.begin()));
  }
};

TEST(Interception, APortIsWhatItsAppProtocolOrElseItsNameSays) {
  using enum PortKind;
  for (const auto& [name, app_protocol, kind] :
       std::vector<std::tuple<std::string, std::string, PortKind>>{
           {"http", "", http1},
           {"http-metrics", "", http1},
           {"grpc-web", "", http1},
           {"", "kubernetes.io/ws", http1},
           {"grpc-api", "", http2},
           {"x", "kubernetes.io/h2c", http2},
           {"tls", "HTTP2", http2},
           {"https", "", tls},
           {"grpc-tls", "", tls},
           {"http", "kubernetes.io/wss", tls},
           {"http", "tcp", unknown},
           {"httpd", "", unknown},
           {"", "", unknown}}) {
    EXPECT_EQ(kind_of_port({.name = name, .app_protocol = app_protocol}), kind)
        << name << ' ' << app_protocol;
  }
}

TEST(Interception, EachPortGetsTheServiceThatAnIngressWould) {
  InterceptingCluster cluster;
  cluster.intercepted("a").ports = {{.number = 80}, {.name = "grpc", .number = 81}};
  cluster.intercepted("b");
  EXPECT_THAT(cluster.ports(), ElementsAre("a/web:80 tunnels", "a/web:81 requests",
                                           "b/web:80 requests", "b/web:81 tunnels"));
  EXPECT_EQ(cluster.route_of("b/web:80"), (RouteEntry{.service = "b/web:80", .scope = "b/web:80"}));
  EXPECT_FALSE(cluster.settings_of("a/web:80").speaks_http());
  EXPECT_EQ(cluster.settings_of("a/web:81").protocol, Protocol::http2);

  cluster.ingress("a", "i", {"h/"});
  EXPECT_EQ(cluster.ports().front(), "a/web:80 requests");
  EXPECT_EQ(cluster.route_of("").service, cluster.route_of("a/web:80").service);
  EXPECT_EQ(cluster.last.routing.services.size(), 4);
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(Interception, WhatWasWrittenForIngressesDoesNotBindACall) {
  InterceptingCluster cluster(
      "defaults: {redirect_https: true, allow: [1.2.3.4], max_body: 1, tls: {}, protocol: http2, "
      "ready: {path: /up}, busy: {path: /busy}, scale: {limit: 1, retention: 7m}}");
  cluster.intercepted("a").annotations = {{"redirect_https", "true"}};
  EXPECT_EQ(*cluster.route_of("a/web:80").route.options, RouteOptions{});
  const Service service = cluster.settings_of("a/web:80");
  EXPECT_FALSE(service.tls || service.protocol || service.ready.path || service.busy.any() ||
               service.scale.limit);
  EXPECT_EQ(service.timeouts.first_byte, never);
  EXPECT_EQ(service.scale.retention, 7min);
  EXPECT_EQ(*cluster.settings_of("a/web:81").route_options, RouteOptions{});

  cluster.reload("", "advertise: 10.0.0.1");
  cluster.ingress("a", "i", {"h/"}).annotations = {{"auth.forward.url", "http://auth.test"},
                                                   {"alow", "1.2.3.4"}};
  EXPECT_EQ(cluster.route_of("a/web:80"), (RouteEntry{.service = "a/web:80", .scope = "a/web:80"}));
}

TEST(Interception, CallersOfATlsBackendGetATunnel) {
  for (const kube::Annotations& annotations :
       std::vector<kube::Annotations>{{{"tls.verify", "false"}}, {{"tls", "passthrough"}}}) {
    InterceptingCluster cluster;
    cluster.intercepted("a");
    cluster.ingress("a", "i", {"h/"}).annotations = annotations;
    EXPECT_EQ(cluster.ports().front(), "a/web:80 tunnels");
  }
}

TEST(Interception, ChecksOverHttpAreForTheMainPort) {
  InterceptingCluster cluster;
  kube::Service& service = cluster.intercepted("a");
  service.ports = {{.name = "redis", .number = 1},
                   {.name = "http", .number = 2},
                   {.name = "http-metrics", .number = 80}};
  service.annotations = {{"ready.path", "/up"}};
  const auto probed = [&cluster] {
    std::vector<std::string> names;
    for (const auto& each : cluster.translate().services) {
      if (each->ready.path) {
        names.push_back(each->name);
      }
    }
    return names;
  };
  EXPECT_THAT(probed(), ElementsAre("a/web:2"));
  cluster.ingress("a", "i", {"h/"});
  EXPECT_THAT(probed(), ElementsAre("a/web:80"));
}

TEST(Interception, TheServicesOwnOptionsBindAndFailClosed) {
  InterceptingCluster cluster;
  cluster.service("a", "next");
  kube::Annotations& annotations = cluster.intercepted("a").annotations;
  annotations = {{"allow", "10.0.0.0/8"}, {"split", "{web: 1, next: 2}"}};
  const RouteOptions options = *cluster.route_of("a/web:80").route.options;
  EXPECT_TRUE(options.allow);
  EXPECT_EQ(options.split->weights.at("a/next:80"), 2);
  EXPECT_EQ(*cluster.settings_of("a/web:81").route_options, RouteOptions{.allow = options.allow});

  using enum RouteEntry::Action;
  for (const auto& [key, value, action] :
       std::vector<std::tuple<std::string, std::string, RouteEntry::Action>>{
           {"alow", "10.0.0.0/8", refuse},
           {"auth.client_certificate.ca_secret", "ca", refuse},
           {"auth.forward.url", "http://$host/auth", refuse},
           {"auth.forward.url", "http://sso.$host/auth", refuse},
           {"auth.keys.secret", "unread", no_backend}}) {
    annotations = {{key, value}};
    EXPECT_EQ(cluster.route_of("a/web:80").action, action) << key;
    EXPECT_EQ(cluster.settings_of("a/web:81").route_options->deny.value().size(), 2) << key;
    EXPECT_THAT(cluster.problems(), testing::Contains(HasSubstr("NotServed"))) << key;
  }
}

TEST(Interception, AServiceThatCannotBeServedIsToldWhatToDo) {
  InterceptingCluster cluster;
  cluster.intercepted("a", "1").headless = true;
  cluster.intercepted("a", "2").type = kube::Service::Type::external_name;
  cluster.intercepted("a", "3").selector.clear();
  cluster.intercepted("a", "4").ports.clear();
  cluster.selecting("a", "5").selector[kube::Service::intercept_key] = "false";
  cluster.intercepted("a", "6").other_ports = {"53/UDP"};
  EXPECT_THAT(
      cluster.problems(),
      ElementsAre(HasSubstr("1 NotIntercepted: rouse/intercept: callers of a headless"),
                  HasSubstr("ExternalName"), HasSubstr("no other label"), HasSubstr("only TCP"),
                  HasSubstr("write \"true\""), HasSubstr("calls to 53/UDP now fail")));
  EXPECT_THAT(cluster.ports(), ElementsAre("a/6:80 requests", "a/6:81 tunnels"));
}

TEST(Interception, OneThatLeavesIsKeptUpAndAnothersIsLeftAlone) {
  InterceptingCluster cluster;
  cluster.selecting("a").annotations = {{"scale.retention", "1m"}};
  cluster.intercepted("b");
  cluster.slice_holders = {.own = {"Service a/web"}, .foreign = {"Service b/web"}};
  EXPECT_THAT(cluster.ports(), ElementsAre("a/web:80 requests", "a/web:81 tunnels"));
  EXPECT_TRUE(cluster.last.routing.private_ports.front().leaving);
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.min, 1);
  EXPECT_EQ(cluster.last.routing.services.size(), 2);
}

}  // namespace
}  // namespace rouse::config
