#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/formats/formats.h"
#include "config/testing/gateway.h"

namespace rouse::config::gateway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

std::string https_listener(const std::string& name, const std::string& more = "",
                           const std::string& ref = "{name: tls}") {
  return fmt::format("{{name: {}, port: 443, protocol: HTTPS, tls: {{certificateRefs: [{}]}}, {}}}",
                     name, ref, more);
}

// The conditions of each, once the Gateway has its Service.
std::vector<std::string> verdicts_on_listeners(TestGateways& cluster) {
  cluster.make_services();
  std::vector<std::string> lines;
  for (const Status::Listener& listener : cluster.status_of("Gateway a/g").listeners) {
    lines.push_back(TestGateways::reasons(listener.conditions));
  }
  return lines;
}

std::string verdict_on_gateway(TestGateways& cluster) {
  return TestGateways::reasons(cluster.status_of("Gateway a/g").conditions);
}

constexpr const char* sound_listener = "Accepted ResolvedRefs Programmed !NoConflicts";

TEST(GatewayListeners, TheSettingsAreChecked) {
  EXPECT_THAT(messages_for("cluster: {gateway_controller: a.test/b}"),
              testing::Contains(HasSubstr("needs cluster.advertise")));
  EXPECT_THAT(messages_for("cluster: {gateway_controller: rouse, advertise: 10.0.0.1}"),
              testing::Contains(HasSubstr("is not a domain and a path")));
  TestGateways cluster("", "gateway_service_type: nodeport");
  cluster.listen();
  EXPECT_THAT(cluster.report().services.at(0).manifest(), HasSubstr(R"("type":"NodePort")"));
}

TEST(GatewayListeners, AGatewayIsProgrammedOnceItsServiceLeadsToRouse) {
  TestGateways cluster;
  cluster.listen("{name: l, port: 80, protocol: HTTP}, {name: t, port: 5432, protocol: TCP}",
                 "infrastructure: {labels: {team: x}, annotations: {lb: internal}}");
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted !Pending ResolvedRefs");
  EXPECT_THAT(cluster.translate().private_ports, IsEmpty());
  const auto manifest = nlohmann::json::parse(cluster.report().services.at(0).manifest());
  EXPECT_EQ(manifest["spec"],
            TestGateways::json_of("type: LoadBalancer, ports: [{name: port-80, port: 80, protocol: "
                                  "TCP}, {name: port-5432, port: 5432, protocol: TCP}]"));
  EXPECT_EQ(manifest["metadata"]["labels"]["team"], "x");
  EXPECT_EQ(manifest["metadata"]["annotations"]["lb"], "internal");

  cluster.make_services();
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted Programmed ResolvedRefs");
  EXPECT_THAT(cluster.status_of("Gateway a/g").addresses, ElementsAre("192.0.2.1"));
  // Its slice does not make it an intercepted Service that is leaving.
  EXPECT_THAT(cluster.translate().services, IsEmpty());
  ASSERT_EQ(cluster.translate().private_ports.size(), 2);
  EXPECT_EQ(cluster.translate().private_ports[1],
            (PrivatePort{.name = "Gateway/a/g:80",
                         .service = {"a", "rouse-g"},
                         .service_uid = "Service a/rouse-g",
                         .port_name = "port-80",
                         .traffic = PrivatePort::Traffic::gateway}));

  cluster.services.back().addresses.clear();
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted !AddressNotAssigned ResolvedRefs");
}

TEST(GatewayListeners, NoOtherServiceIsTakenOver) {
  TestGateways cluster;
  cluster.listen();
  cluster.service("a", "rouse-g");
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted !NoResources ResolvedRefs");
  EXPECT_THAT(cluster.report().services, IsEmpty());
  EXPECT_THAT(cluster.translate().private_ports, IsEmpty());
}

TEST(GatewayListeners, NothingIsWrittenForAGatewayThatAnotherInstallationServes) {
  TestGateways cluster;
  cluster.listen();
  cluster.make_services();
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted Programmed ResolvedRefs");
  cluster.slice_holders = {.foreign = cluster.slice_holders.own};
  EXPECT_EQ(cluster.report(), Report{});
}

TEST(GatewayListeners, AnyNameGivesAServiceOfItsOwn) {
  std::set<std::string> names;
  for (const std::string& name : {std::string("1.a"), std::string("1-a"), std::string(253, 'a'),
                                  std::string(252, 'a') + 'b'}) {
    EXPECT_TRUE(format::KubernetesLabel::matches(OwnedService::name_for(name))) << name;
    names.insert(OwnedService::name_for(name));
  }
  EXPECT_EQ(names.size(), 4);
}

TEST(GatewayListeners, TheServiceGoesOnlyWhenTheGatewayIsAnotherControllers) {
  TestGateways cluster;
  cluster.listen();
  cluster.make_services();
  cluster.store.erase("GatewayClass /rouse");
  EXPECT_EQ(cluster.report(), Report{});
  cluster.apply("GatewayClass /rouse", "controllerName: other.test/x");
  EXPECT_EQ(cluster.report(), Report{.abandoned = {reference_to(cluster.services.back())}});
  EXPECT_EQ(cluster.translate(), Routing{});
}

TEST(GatewayListeners, WhatRouseCannotDoIsRefused) {
  for (const auto& [more, verdict] : std::vector<std::pair<std::string, std::string>>{
           {"infrastructure: {parametersRef: {name: x}}",
            "!InvalidParameters !Invalid ResolvedRefs"},
           {"addresses: [{type: a.test/b}]", "!UnsupportedAddress !Invalid ResolvedRefs"},
           {"addresses: [{value: 192.0.2.9}]", "Accepted !AddressNotUsable ResolvedRefs"},
           {"addresses: [{type: IPAddress}]", "Accepted Programmed ResolvedRefs"},
           {"tls: {backend: {clientCertificateRef: {name: x}}}",
            "Accepted Programmed !InvalidClientCertificateRef"}}) {
    TestGateways cluster;
    cluster.listen("{name: l, port: 80, protocol: HTTP}", more);
    cluster.make_services();
    EXPECT_EQ(verdict_on_gateway(cluster), verdict) << more;
    EXPECT_EQ(cluster.translate().gateway_ports.empty(), verdict.starts_with('!')) << more;
  }
}

TEST(GatewayListeners, NoneOfTwoThatConflictWins) {
  TestGateways cluster;
  cluster.listen(
      "{name: a, port: 80, protocol: HTTP, hostname: a.test}, {name: any, port: 80, protocol: "
      "HTTP},"
      "{name: b, port: 80, protocol: HTTP, hostname: a.test}, {name: u, port: 80, protocol: UDP},"
      "{name: c, port: 81, protocol: HTTP}, {name: d, port: 81, protocol: TCP}");
  const std::string by_host = "!HostnameConflict ResolvedRefs !Invalid HostnameConflict";
  const std::string by_protocol = "!ProtocolConflict ResolvedRefs !Invalid ProtocolConflict";
  EXPECT_THAT(verdicts_on_listeners(cluster),
              ElementsAre(by_host, sound_listener, by_host,
                          "!UnsupportedProtocol ResolvedRefs !Invalid !NoConflicts", by_protocol,
                          by_protocol));
  EXPECT_EQ(verdict_on_gateway(cluster), "ListenersNotValid Programmed ResolvedRefs");
  ASSERT_EQ(cluster.translate().gateway_ports.size(), 1);
  EXPECT_THAT(cluster.translate().gateway_ports[0].listeners,
              ElementsAre(testing::Field(&GatewayListener::closed, true),
                          testing::Field(&GatewayListener::closed, true),
                          testing::Field(&GatewayListener::closed, false)));

  cluster.listen("{name: u, port: 80, protocol: UDP}");
  EXPECT_EQ(verdict_on_gateway(cluster), "!ListenersNotValid !Invalid ResolvedRefs");
}

TEST(GatewayListeners, TheMostSpecificHostComesFirst) {
  TestGateways cluster;
  cluster.key_pair("a", "tls");
  cluster.listen(https_listener("any") + ',' + https_listener("wide", "hostname: '*.test'") + ',' +
                 "{name: p, port: 443, protocol: TLS, hostname: '*.long.test', tls: {mode: "
                 "Passthrough}}," +
                 https_listener("name", "hostname: a.test"));
  std::vector<std::string> hosts;
  for (const GatewayListener& each : cluster.translate().gateway_ports.at(0).listeners) {
    hosts.push_back(each.host);
  }
  EXPECT_THAT(hosts, ElementsAre("a.test", "*.long.test", "*.test", ""));
  const std::string overlaps = std::string(sound_listener) + " OverlappingHostnames";
  EXPECT_THAT(verdicts_on_listeners(cluster),
              ElementsAre(overlaps, overlaps, sound_listener, overlaps));
}

TEST(GatewayListeners, OnlyKindsThatFitAreSupported) {
  TestGateways cluster;
  cluster.listen(
      "{name: l, port: 80, protocol: HTTP}, {name: t, port: 443, protocol: TLS, tls: {mode: "
      "Passthrough}, allowedRoutes: {kinds: [{kind: TCPRoute}, {kind: TLSRoute}]}}");
  EXPECT_THAT(verdicts_on_listeners(cluster),
              ElementsAre(sound_listener, "Accepted !InvalidRouteKinds Programmed !NoConflicts"));
  const Status status = cluster.status_of("Gateway a/g");
  EXPECT_THAT(status.listeners.at(0).kinds, ElementsAre("HTTPRoute", "GRPCRoute"));
  EXPECT_THAT(status.listeners.at(1).kinds, ElementsAre("TLSRoute"));
}

TEST(GatewayListeners, AnotherNamespacesSecretNeedsAGrant) {
  TestGateways cluster;
  const auto key_pair = cluster.key_pair("b", "tls");
  cluster.listen(https_listener("l", "", "{name: tls, namespace: b}"));
  cluster.grant("HTTPRoute", "a", "Secret", "b");
  cluster.grant("Gateway", "c", "Secret", "b");
  EXPECT_THAT(verdicts_on_listeners(cluster),
              ElementsAre("Accepted !RefNotPermitted !Invalid !NoConflicts"));
  EXPECT_THAT(cluster.last.secrets, IsEmpty());
  EXPECT_TRUE(cluster.translate().gateway_ports.at(0).listeners.at(0).closed);

  cluster.grant("Gateway", "a", "Secret", "b");
  EXPECT_THAT(verdicts_on_listeners(cluster), ElementsAre(sound_listener));
  EXPECT_THAT(cluster.translate().gateway_ports.at(0).listeners.at(0).key_pairs,
              ElementsAre(key_pair));

  cluster.store.erase("ReferenceGrant b/a-Gateway");
  EXPECT_THAT(cluster.translate().gateway_ports.at(0).listeners.at(0).key_pairs, IsEmpty());
}

TEST(GatewayListeners, ASecretThatIsUnreadChangesNeitherTheCertificateNorTheStatus) {
  TestGateways cluster;
  const auto first = cluster.key_pair("a", "tls");
  cluster.listen(https_listener("l"));
  EXPECT_THAT(verdicts_on_listeners(cluster), ElementsAre(sound_listener));

  cluster.listen(https_listener("l", "", "{name: next}"));
  EXPECT_THAT(cluster.report().statuses, IsEmpty());
  EXPECT_THAT(cluster.translate().gateway_ports.at(0).listeners.at(0).key_pairs,
              ElementsAre(first));

  cluster.secrets[{.namespace_name = "a", .name = "next"}].fault = "does not exist";
  EXPECT_THAT(verdicts_on_listeners(cluster),
              ElementsAre("Accepted !InvalidCertificateRef !Invalid !NoConflicts"));
}

TEST(GatewayListeners, ClientsAreCheckedByThePortsAuthoritiesOrNotAdmitted) {
  TestGateways cluster;
  cluster.key_pair("a", "tls");
  cluster.config_map("a", "ca").text = SharedText("PEM");
  cluster.config_map("a", "none").fault = "does not exist";
  const auto validate_by = [&cluster](const std::string& ref, const std::string& per_port = "") {
    cluster.listen(
        https_listener("l") + ", {name: plain, port: 80, protocol: HTTP}",
        fmt::format("tls: {{frontend: {{default: {{validation: {{caCertificateRefs: [{}]}}}}, "
                    "perPort: [{}]}}}}",
                    ref, per_port));
    return verdicts_on_listeners(cluster);
  };
  const auto https_port = [&cluster] { return cluster.translate().gateway_ports.at(0); };
  EXPECT_THAT(validate_by("{kind: ConfigMap, name: ca}"), testing::Each(sound_listener));
  EXPECT_EQ(https_port().client_certificates,
            GatewayPort::ClientCertificates{.authorities = {SharedText("PEM")}});

  for (const auto& [ref, reason] : std::vector<std::pair<std::string, std::string>>{
           {"{kind: ConfigMap, name: none}", "InvalidCACertificateRef"},
           {"{kind: Service, name: ca}", "InvalidCACertificateKind"},
           {"{kind: ConfigMap, name: ca, namespace: b}", "RefNotPermitted"}}) {
    EXPECT_THAT(
        validate_by(ref),
        ElementsAre("!NoValidCACertificate !" + reason + " !Invalid !NoConflicts", sound_listener));
    EXPECT_TRUE(https_port().listeners.at(0).closed);
  }
  validate_by("{kind: ConfigMap, name: unread}");
  EXPECT_TRUE(https_port().listeners.at(0).closed);

  validate_by("{kind: ConfigMap, name: none}",
              "{port: 443, tls: {validation: {mode: AllowInsecureFallback, caCertificateRefs: "
              "[{kind: ConfigMap, name: ca}]}}}");
  EXPECT_FALSE(https_port().client_certificates->required);
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted Programmed ResolvedRefs ConfigurationChanged");
  validate_by("{kind: ConfigMap, name: ca}");
  EXPECT_EQ(verdict_on_gateway(cluster), "Accepted Programmed ResolvedRefs");
}

TEST(GatewayListeners, ANamespaceHasOnlySoMany) {
  TestGateways cluster;
  nlohmann::json object = TestGateways::json_of("kind: Gateway, spec: {gatewayClassName: rouse}");
  for (unsigned port = 1; port <= 50; ++port) {
    object["spec"]["listeners"].push_back(
        {{"name", fmt::format("l{}", port)}, {"port", port}, {"protocol", "TCP"}});
  }
  for (int number = 0; number < 20; ++number) {
    object["metadata"] = {{"namespace", "a"}, {"name", fmt::format("g{}", number)}};
    cluster.store.put(object);
  }
  cluster.listen();
  cluster.apply("Gateway b/g",
                "gatewayClassName: rouse, listeners: [{name: l, port: 1, protocol: TCP}]");
  const Report& report = cluster.report();
  EXPECT_EQ(report.services.size(), 21);
  EXPECT_EQ(report.services.back().name.text(), "b/rouse-g");
}

}  // namespace
}  // namespace rouse::config::gateway
