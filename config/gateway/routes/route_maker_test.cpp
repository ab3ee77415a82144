#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "config/testing/gateway.h"

namespace rouse::config::gateway {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class GatewayRoutes : public testing::Test, public TestGateways {
 protected:
  GatewayRoutes() { listen(); }

  void send_to(const std::string& backends, const std::string& annotations = "") {
    route("HTTPRoute a/r", "{backendRefs: [" + backends + "]}", "", annotations);
  }
  std::string verdict() { return verdict_on("HTTPRoute a/r"); }
  void apply_policy(const std::string& name, const std::string& target,
                    const std::string& validation) {
    apply(
        "BackendTLSPolicy a/" + name,
        fmt::format("targetRefs: [{{group: '', kind: Service, name: web, {}}}], validation: {{{}}}",
                    target, validation));
  }

  const std::string web_ = "{name: web, port: 80}";
  const std::string foreign_ = "{name: web, namespace: b, port: 80}";
};

TEST_F(GatewayRoutes, ABackendThatCannotBeUsedGets500) {
  service("a", "outside").type = kube::Service::Type::external_name;
  service("b");
  make_services();
  for (const auto& [backend, reason] : std::vector<std::pair<std::string, std::string>>{
           {"{name: none, port: 80}", "!BackendNotFound"},
           {"{name: web, port: 82}", "!BackendNotFound"},
           {"{name: web, port: 80, group: a.test}", "!InvalidKind"},
           {"{name: outside, port: 80}", "!InvalidKind"},
           {"{name: rouse-g, port: 80}", "!InvalidKind"},
           {foreign_, "!RefNotPermitted"},
           {"{name: none, namespace: b, port: 80}", "!RefNotPermitted"},
           {"", "ResolvedRefs"}}) {
    send_to(backend);
    EXPECT_THAT(entries(), ElementsAre("l / 500")) << backend;
    EXPECT_EQ(verdict(), "Accepted " + reason) << backend;
    EXPECT_THAT(translate().services, IsEmpty()) << backend;
  }
}

TEST_F(GatewayRoutes, AGrantIsForOneKindNamespaceAndPerhapsName) {
  service("b");
  send_to(foreign_);
  grant("GRPCRoute", "a", "Service", "b");
  grant("HTTPRoute", "c", "Service", "b");
  grant("HTTPRoute", "a", "Service", "c");
  grant("HTTPRoute", "a", "Secret", "b");
  const auto grant_by_name = [this](const std::string& name) {
    apply(
        "ReferenceGrant b/named",
        fmt::format("from: [{{group: {}, kind: HTTPRoute, namespace: a}}], to: [{{group: '', kind: "
                    "Service, name: {}}}]",
                    api_group, name));
  };
  grant_by_name("other");
  EXPECT_THAT(entries(), ElementsAre("l / 500"));
  grant_by_name("web");
  EXPECT_THAT(entries(), ElementsAre("l / b/web:80"));
}

TEST_F(GatewayRoutes, WeightsShareOutTheRequestsAndTheFailures) {
  service("a", "old");
  send_to(
      "{name: old, port: 80, weight: 0}, {name: web, port: 80, weight: 3}, {name: none, port: 80, "
      "weight: 2}, {name: web, port: 81, filters: [{type: RequestHeaderModifier, "
      "requestHeaderModifier: {remove: [A]}}]}",
      "rouse/scale.retention: 1m");
  EXPECT_THAT(entries(), ElementsAre("l / a/web:80"));
  EXPECT_EQ(
      options_of(0).split,
      (Split{.weights = {{"a/web:80", 3}, {"a/web:81", 1}},
             .invalid = 2,
             .changes = {{"a/web:81", SharedValue(ShareChanges{
                                          .request_headers = HeaderChanges{.remove = {"A"}}})}}}));
  EXPECT_TRUE(settings_of("a/old:80").scaled()) << "or it would be woken, as one that is let go";

  send_to("{name: web, port: 80, weight: 0}");
  EXPECT_THAT(entries(), ElementsAre("l / 500"));
}

TEST_F(GatewayRoutes, AMirrorIsNotPutToSleepAndMayBeMissing) {
  service("a", "copy");
  const auto mirror = [](const std::string& name) {
    return "{type: RequestMirror, requestMirror: {percent: 5, backendRef: {port: 80, name: " +
           name + "}}},";
  };
  route("HTTPRoute a/r",
        "{backendRefs: [" + web_ + "], filters: [" + mirror("copy") + mirror("none") + "]}", "",
        "rouse/scale.retention: 1m");
  EXPECT_THAT(options_of(0).more_mirrors, ElementsAre(Mirror{"a/copy:80", 5}));
  EXPECT_FALSE(settings_of("a/copy:80").scaled());
  EXPECT_THAT(entries(), ElementsAre("l / a/web:80"));
  EXPECT_EQ(verdict(), "Accepted !BackendNotFound");
}

TEST_F(GatewayRoutes, AServiceOfAnIngressAndARouteIsOneService) {
  send_to(web_, "rouse/scale.retention: 1m, rouse/max_body: 1KiB");
  ingress("a", "i", {"h/"}).annotations = {{"scale.retention", "2m"}, {"scale.max", "3"}};
  ASSERT_EQ(translate().services.size(), 1);
  EXPECT_EQ(settings_of("a/web:80").scale.retention, 1min);
  EXPECT_EQ(settings_of("a/web:80").scale.max, 3);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr(R"(the older HTTPRoute "r" has another value)")));
  for (const RouteEntry& entry : translate().routes) {
    EXPECT_EQ(entry.route.options->max_body.has_value(), !entry.scope.empty());
  }
}

TEST_F(GatewayRoutes, AnnotationsAndFiltersMerge) {
  services.front().annotations = {{"request_headers.remove", "[S]"}, {"rate.requests", "5"}};
  route(
      "HTTPRoute a/r",
      "{backendRefs: [" + web_ +
          "], filters: [{type: RequestHeaderModifier, requestHeaderModifier: {remove: [F]}}, "
          "{type: URLRewrite, urlRewrite: {path: {type: ReplaceFullPath, replaceFullPath: /a}}}]}",
      "", "rouse/rewrite.host: b.test, rouse/model: llama");
  const RouteOptions options = options_of(0);
  EXPECT_THAT(options.request_headers->remove, ElementsAre("F", "S"));
  EXPECT_TRUE(options.rewrite->host && options.rewrite->path && options.rewrite->whole_path);
  EXPECT_EQ(options.rate_scope, "Service a/web");
  EXPECT_THAT(translate().routes.at(0).route.models, ElementsAre("llama"));
}

TEST_F(GatewayRoutes, AGuardThatCannotBeKeptClosesTheRouteAndWakesNothing) {
  for (const std::string annotation : {"rouse/allow: nonsense", "rouse/methods: GET",
                                       "rouse/auth.forward.url: 'http://$host/a'"}) {
    send_to(web_, "rouse/scale.retention: 1m, " + annotation);
    EXPECT_THAT(entries(), ElementsAre("l / 404")) << annotation;
    EXPECT_THAT(problems(), testing::Not(IsEmpty())) << annotation;
    EXPECT_TRUE(settings_of("a/web:80").scaled()) << annotation;
  }
  for (const std::string annotation : {"rouse/auth.basic.secret: s", "rouse/tls.ca_secret: s"}) {
    send_to(web_, annotation);
    EXPECT_THAT(entries(), ElementsAre("l / 503")) << annotation;
  }
}

TEST_F(GatewayRoutes, ARouteHasNoSayOverAnotherNamespacesService) {
  kube::Service& theirs = service("b");
  service("b", "private");
  grant("HTTPRoute", "a", "Service", "b");
  send_to(foreign_, "rouse/scale.retention: 1m, rouse/mirror.service: private");
  EXPECT_FALSE(settings_of("b/web:80").scaled());
  EXPECT_EQ(translate().services.size(), 1);
  EXPECT_EQ(options_of(0).mirror, std::nullopt);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("rouse/mirror: has no effect"),
                                      HasSubstr("rouse/scale.retention: has no effect")));

  theirs.annotations = {{"auth.basic.secret", "users"}};
  const SecretUse users{"b", "users", SecretUse::Purpose::htpasswd};
  secrets[users].text = SharedText("theirs");
  send_to(foreign_);
  EXPECT_EQ(options_of(0).auth->basic->users.text.view(), "theirs");
  for (const std::string annotation : {"rouse/auth: 'off'", "rouse/auth.basic.secret: mine"}) {
    send_to(foreign_, annotation);
    EXPECT_THAT(entries(), ElementsAre("l / 404")) << annotation;
  }

  // Nor can it name the Secrets there.
  theirs.annotations.clear();
  send_to(foreign_, "rouse/auth.basic.secret: users");
  EXPECT_THAT(entries(), ElementsAre("l / 503"));
  EXPECT_FALSE(last.secrets.contains(users));
}

TEST_F(GatewayRoutes, NoShareGetsRoundTheGuardsOfItsService) {
  const kube::Annotations guard{{"auth.basic.secret", "users"}};
  secrets[{"a", "users", SecretUse::Purpose::htpasswd}].text = SharedText("mine");
  service("a", "next").annotations = guard;
  service("b").annotations = guard;
  grant("HTTPRoute", "a", "Service", "b");
  send_to(web_ + ", {name: next, port: 80}, " + foreign_);
  EXPECT_EQ(options_of(0).split, (Split{.weights = {{"a/web:80", 1}}, .invalid = 2}));

  services.front().annotations = guard;
  EXPECT_EQ(options_of(0).split,
            (Split{.weights = {{"a/next:80", 1}, {"a/web:80", 1}}, .invalid = 1}));
}

TEST_F(GatewayRoutes, TheBackendOfAGrpcRouteGetsHttp2) {
  route("GRPCRoute a/r");
  EXPECT_EQ(settings_of("a/web:80").protocol, Protocol::http2);
}

TEST_F(GatewayRoutes, NoOtherNamespaceChangesTheProtocolOfAServiceThatIsInUse) {
  listen(
      "{name: l, port: 80, protocol: HTTP}, "
      "{name: p, port: 443, protocol: TLS, tls: {mode: Passthrough}}");
  service("b");
  grant("GRPCRoute", "a", "Service", "b");
  grant("TLSRoute", "a", "Service", "b");
  route("GRPCRoute a/r", "{backendRefs: [" + foreign_ + "]}");
  EXPECT_EQ(settings_of("b/web:80").protocol, Protocol::http2);
  ingress("b", "i", {"h/"});
  EXPECT_EQ(settings_of("b/web:80").protocol, std::nullopt);
  EXPECT_THAT(problems(), ElementsAre(HasSubstr("put rouse/protocol on that Service")));

  store.erase("GRPCRoute a/r");
  ingresses.clear();
  route("TLSRoute a/r", "{backendRefs: [" + foreign_ + "]}");
  EXPECT_FALSE(settings_of("b/web:80").tls);
}

TEST(GatewaySolvers, HaveNoneOfTheFilesDefaults) {
  TestGateways cluster("defaults: {allow: [10.0.0.0/8], protocol: http2}");
  cluster.listen();
  cluster.service("a", "cm-acme-http-solver-x");
  cluster.route("HTTPRoute a/r",
                "{matches: [{path: {type: Exact, value: /.well-known/acme-challenge/t}}], "
                "backendRefs: [{name: cm-acme-http-solver-x, port: 80}]}");
  EXPECT_EQ(cluster.options_of(0), RouteOptions{});
  EXPECT_EQ(cluster.settings_of("a/cm-acme-http-solver-x:80").protocol, std::nullopt);
}

TEST(GatewayTunnels, TakeOnlyAddressGuardsAndWeights) {
  TestGateways cluster("defaults: {compress: true, ready: {path: /up}}");
  cluster.listen(
      "{name: p, port: 443, protocol: TLS, tls: {mode: Passthrough}}, {name: t, port: 1, protocol: "
      "TCP}");
  cluster.route("TLSRoute a/r", "{backendRefs: [{name: web, port: 80}]}", "hostnames: [a.test]",
                "rouse/allow: 10.0.0.0/8");
  cluster.route("TCPRoute a/r", "{backendRefs: [{name: web, port: 81}, {name: none, port: 1}]}");
  EXPECT_THAT(cluster.entries(), ElementsAre("p a.test/ a/web:80", "t / a/web:81"));
  EXPECT_TRUE(cluster.translate().routes[1].route.passthrough);
  EXPECT_EQ(cluster.options_of(0), RouteOptions{.allow = std::vector{*Cidr::parse("10.0.0.0/8")}});
  EXPECT_EQ(cluster.options_of(1),
            (RouteOptions{.split = Split{.weights = {{"a/web:81", 1}}, .invalid = 1}}));
  const Service plain = cluster.settings_of("a/web:81");
  EXPECT_FALSE(plain.tls || plain.ready.path || plain.speaks_http());

  cluster.route("TCPRoute a/r", "{backendRefs: [{name: web, port: 81}]}", "",
                "rouse/auth.keys.secret: s");
  EXPECT_EQ(cluster.entries().at(1), "t / 404");
}

TEST_F(GatewayRoutes, ThePolicyOfAPortWinsOverThatOfItsServiceAndTheOlderOverTheYounger) {
  config_map("a", "ca").text = SharedText("PEM");
  send_to(web_ + ", {name: web, port: 81}", "rouse/tls.verify: 'no'");
  const std::string system = "wellKnownCACertificates: System, hostname: ";
  apply_policy("all", "", system + "all.test");
  apply_policy("late", "", system + "late.test");
  apply_policy("lost", "sectionName: none", system + "lost.test");
  apply_policy("port", "sectionName: http",
               "hostname: port.test, caCertificateRefs: [{group: '', kind: ConfigMap, name: ca}], "
               "subjectAltNames: [{type: URI, uri: 'spiffe://a'}]");
  EXPECT_EQ(settings_of("a/web:81").tls, BackendTls{.server_name = "all.test"});
  EXPECT_EQ(settings_of("a/web:80").tls,
            (BackendTls{.ca_secret = {.secret = "ca", .text = SharedText("PEM")},
                        .server_name = "port.test",
                        .uris = {"spiffe://a"}}));
  EXPECT_EQ(verdict_on("BackendTLSPolicy a/all"), "Accepted ResolvedRefs");
  EXPECT_EQ(verdict_on("BackendTLSPolicy a/late"), "!Conflicted ResolvedRefs");
  EXPECT_EQ(verdict_on("BackendTLSPolicy a/lost"), "!TargetNotFound ResolvedRefs");
  EXPECT_EQ(status_of("BackendTLSPolicy a/port").parents.at(0).ref,
            (ParentRef{.namespace_name = "a", .name = "g"}));

  store.erase("HTTPRoute a/r");
  EXPECT_THAT(status_of("BackendTLSPolicy a/port").parents, IsEmpty());
}

TEST_F(GatewayRoutes, AFaultyPolicyLetsNoRequestThrough) {
  send_to(web_);
  config_map("a", "none").fault = "does not exist";
  for (const auto& [validation, reasons_given] : std::vector<std::pair<std::string, std::string>>{
           {"caCertificateRefs: [{kind: ConfigMap, name: none}]",
            "!NoValidCACertificate !InvalidCACertificateRef"},
           {"caCertificateRefs: [{kind: Other, name: ca}]", "!NoValidCACertificate !InvalidKind"},
           {"wellKnownCACertificates: a.test/own", "!Invalid ResolvedRefs"}}) {
    apply_policy("p", "", "hostname: a.test, " + validation);
    EXPECT_EQ(verdict_on("BackendTLSPolicy a/p"), reasons_given);
    EXPECT_THAT(entries(), ElementsAre("l / 500")) << validation;
  }
  apply_policy("p", "", "hostname: a.test, caCertificateRefs: [{kind: ConfigMap, name: unread}]");
  EXPECT_THAT(entries(), ElementsAre("l / 503"));
  EXPECT_THAT(report().statuses, IsEmpty());
}

TEST_F(GatewayRoutes, WhatAnotherInstallationServesTooIsNeverShrunk) {
  send_to(web_, "rouse/scale.retention: 1m");
  apply("GatewayClass /other", "controllerName: rouse/other");
  apply("Gateway b/g", "gatewayClassName: other");
  apply("HTTPRoute b/r",
        "parentRefs: [{name: g}], rules: [{backendRefs: [{name: web, namespace: a, port: 80}]}]");
  EXPECT_EQ(settings_of("a/web:80").scale.retention, 1min);
  grant("HTTPRoute", "b", "Service", "a");
  EXPECT_EQ(settings_of("a/web:80").scale.retention, never);
}

TEST_F(GatewayRoutes, WhatHasNotChangedIsNotBuiltAgain) {
  route("HTTPRoute a/r",
        "{backendRefs: [" + web_ +
            ", {name: web, port: 81}], filters: [{type: CORS}]}, {filters: [{type: "
            "RequestRedirect}]}, {backendRefs: [" +
            web_ + "]}",
        "", "rouse/compress: 'yes'");
  const Routing before = translate();
  route("HTTPRoute a/s");
  const Routing& after = translate();
  ASSERT_EQ(before.routes.size(), 3);
  for (size_t index = 0; index < before.routes.size(); ++index) {
    EXPECT_EQ(&*before.routes[index].route.options, &*after.routes.at(index).route.options);
  }
  EXPECT_EQ(before.services, after.services);
}

}  // namespace
}  // namespace rouse::config::gateway
