// Gateway API, through the Service of each Gateway.

#include <fmt/format.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <iostream>
#include <map>
#include <optional>
#include <regex>
#include <stdexcept>
#include <string>
#include <utility>

#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/gateway_api.h"
#include "conformance/cluster/workload_fixture.h"
#include "conformance/support/harness/http2.h"
#include "conformance/support/harness/manual.h"
#include "conformance/support/harness/tls.h"

namespace rouse::conformance {
namespace {

// Each case has a class and a controller of its own, named like its namespace.
class ClusterGateway : public WorkloadTest {
 protected:
  void SetUp() override {
    if (gateway_definitions() == nullptr) {
      GTEST_SKIP() << "Set GATEWAY_API_CRDS to a copy of config/crd/standard/ from v1.6.1 of "
                      "https://github.com/kubernetes-sigs/gateway-api";
    }
    WorkloadTest::SetUp();
  }
  void TearDown() override {
    if (gateway_definitions() == nullptr) {
      return;
    }
    if (HasFailure()) {
      std::cerr << kubectl({"get", "gateways,httproutes", "--output=yaml"}) << '\n';
    }
    kubectl({"delete", "--wait=false", "--ignore-not-found", "--namespace=kube-system",
             "gatewayclass/" + namespace_name, "namespace/" + neighbour(),
             "configmap/rouse-ports-" + namespace_name, "configmap/rouse-hosts-" + namespace_name});
    WorkloadTest::TearDown();
  }

  [[nodiscard]] std::string neighbour() const { return namespace_name + "-neighbour"; }

  // Cases share the node's address, so each takes its private ports from a range of its own.
  [[nodiscard]] std::string settings(int first_port) const {
    return fmt::format(
        "cluster: {{kubeconfig: '{0}/run/admin.kubeconfig', ingress_class: {1}, "
        "namespaces: [{1}, {2}], advertise: {3}, ports: {4}-{5}, "
        "gateway_controller: test/{1}, gateway_service_type: ClusterIP}}\n",
        cluster_state().string(), namespace_name, neighbour(), node_ip, first_port,
        first_port + 99);
  }

  // `metadata` starts with the name.
  static std::string object(const std::string& kind, const std::string& metadata,
                            const std::string& spec) {
    return fmt::format(
        "---\n{{apiVersion: gateway.networking.k8s.io/v1, kind: {}, metadata: {{name: {}}}, "
        "spec: {{{}}}}}\n",
        kind, metadata, spec);
  }
  // With its class.
  [[nodiscard]] std::string gateway(const std::string& listeners,
                                    const std::string& name = "g") const {
    return object("GatewayClass", namespace_name, "controllerName: test/" + namespace_name) +
           object("Gateway", name,
                  fmt::format("gatewayClassName: {}, listeners: [{}]", namespace_name, listeners));
  }
  // On the Gateway "g".
  [[nodiscard]] std::string route(const std::string& metadata, const std::string& spec,
                                  const std::string& kind = "HTTPRoute") const {
    return object(
        kind, metadata,
        fmt::format("parentRefs: [{{name: g, namespace: {}}}], {}", namespace_name, spec));
  }
  static std::string rule(const std::string& match, const std::string& backend) {
    return fmt::format("{{matches: [{{{}}}], backendRefs: [{{port: 80, name: {}}}]}}", match,
                       backend);
  }
  static std::string rules(const Arguments& each) {
    return fmt::format("rules: [{}]", fmt::join(each, ", "));
  }
  static std::string all_to(const std::string& backend) {
    return fmt::format("rules: [{{backendRefs: [{{port: 80, name: {}}}]}}]", backend);
  }

  // A Service that leads to a process on the node, which costs less than a pod.
  std::string plain_service(const std::string& name) {
    const RunningBackend& backend = backends_.emplace_back(Arguments{"--bind", node_ip});
    names_[std::to_string(backend.pid())] = name;
    return fmt::format(
        "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {0}}}, "
        "spec: {{clusterIP: None, ports: [{{port: 80}}]}}}}\n"
        "---\n{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4, "
        "metadata: {{name: {0}, labels: {{kubernetes.io/service-name: {0}}}}}, "
        "ports: [{{port: {1}}}], endpoints: [{{addresses: [{2}]}}]}}\n",
        name, backend.address().port, node_ip);
  }

  void apply_next_door(const std::string& manifests) {
    const std::string own = std::exchange(namespace_name, neighbour());
    apply(manifests);
    namespace_name = own;
  }

  // Once it is programmed, and the node routes to it.
  [[nodiscard]] SocketAddress address_of(const std::string& name, uint16_t port = 80) const {
    const std::string ip =
        kubectl({"wait", "--for=condition=Programmed", "--timeout=1m", "gateway/" + name,
                 "--output=jsonpath={.status.addresses[0].value}"});
    const SocketAddress address{.ip = Ip::parse(ip).value(), .port = port};
    EXPECT_TRUE(eventually([&] { return accepts(address); }));
    return address;
  }

  static void expect_soon(const std::function<std::string()>& read, const std::string& wanted) {
    std::string last;
    EXPECT_TRUE(eventually([&] {
      last = read();
      return last == wanted;
    })) << "wanted \""
        << wanted << "\", and last had \"" << last << '"';
  }
  void expect_field(const std::string& name, const std::string& path,
                    const std::string& wanted) const {
    expect_soon([&] { return field(name, path); }, wanted);
  }
  // Those of Accepted and ResolvedRefs.
  void expect_reasons(const std::string& name, const std::string& wanted,
                      const std::string& in = "") const {
    expect_soon(
        [&] {
          return kubectl({"get", name, "--namespace", in.empty() ? namespace_name : in,
                          "--output=jsonpath={.status.parents[*].conditions[*].reason}"});
        },
        wanted);
  }

  // The plain_service() that answers for "HOST/PATH", or else the status.
  [[nodiscard]] std::string source_of(const SocketAddress& address, const std::string& place,
                                      Request request = {}) const {
    request.target = place.substr(place.find('/'));
    request.headers.push_back({"Host", place.substr(0, place.find('/'))});
    const Response response = connect_to(address).fetch(request);
    const auto name = names_.find(response.headers.get("X-Pid").value_or(""));
    return name != names_.end() ? name->second : std::to_string(response.status);
  }
  void expect_source(const SocketAddress& address, const std::string& place,
                     const std::string& wanted, const Request& request = {}) const {
    SCOPED_TRACE(place);
    expect_soon([&] { return source_of(address, place, request); }, wanted);
  }

  // Its pods run this machine's nghttpd, since test_backend has neither HTTP/2 nor TLS.
  void deploy_nghttpd(const std::string& name, const std::string& arguments) const {
    deploy({.name = name, .image = "localhost/busybox:test"});
    const std::string keys = certificates.folder().path();
    const std::string patch = fmt::format(R"(
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 1
      volumes: [{{name: usr, hostPath: {{path: /usr}}}}, {{name: keys, hostPath: {{path: '{}'}}}}]
      containers:
        - name: app
          args: [-c, 'ln -s /usr/lib /usr/lib64 /; cd /keys; exec {} {}']
          volumeMounts: [{{name: usr, mountPath: /usr, readOnly: true}}, {{name: keys, mountPath: /keys}}]
)",
                                          keys, nghttpd_program, arguments);
    kubectl({"patch", "deployment/" + name, "--patch", patch});
  }

  const std::string http = "{name: http, protocol: HTTP, port: 80}";
  Certificates certificates;

 private:
  std::deque<RunningBackend> backends_;
  std::map<std::string, std::string> names_;  // By pid.
};

TEST_F(ClusterGateway, RoutesAttachWhereAdmittedAndTheMostSpecificOrOldestMatchWins) {
  const Rouse rouse(settings(22000));
  install_gateway_definitions();
  const auto on = [](const std::string& parent, const std::string& more) {
    return fmt::format("parentRefs: [{{name: {}}}], {}", parent, more);
  };
  const std::string host = "hostnames: [a.test], ";
  apply(
      plain_service("one") + plain_service("two") + plain_service("wild") + gateway(http) +
      route("wild", "hostnames: ['*.test'], " + all_to("wild")) +
      route("first", host + rules({rule("path: {value: /a}", "one"),
                                   rule("path: {value: /a}, method: PUT", "one")})) +
      route("second",
            host + rules({rule("path: {value: /a}", "two"), rule("path: {value: /a/b}", "two"),
                          rule("path: {type: Exact, value: /a}", "two"),
                          rule("path: {value: /a}, headers: [{name: X-V, value: b}]", "two"),
                          rule("path: {value: /a}, queryParams: [{name: v, value: b}]", "two")})) +
      gateway("{name: a, protocol: HTTP, port: 80, hostname: a.test}, "
              "{name: rest, protocol: HTTP, port: 80, hostname: '*.test'}",
              "h") +
      object("HTTPRoute", "a", on("h, sectionName: a", rules({rule("path: {value: /a}", "one")}))) +
      object("HTTPRoute", "rest", on("h, sectionName: rest", all_to("one"))) +
      object("HTTPRoute", "no-section", on("h, sectionName: none", all_to("two"))) +
      object("HTTPRoute", "no-host", on("h", "hostnames: [a.example], " + all_to("two"))) +
      object("HTTPRoute", "no-backend", on("h", "hostnames: [gone.test], " + all_to("gone"))));

  const SocketAddress isolated = address_of("h");
  expect_source(isolated, "a.test/a", "one");
  expect_source(isolated, "deep.b.test/b", "one");
  expect_source(isolated, "a.test/b", "404");
  expect_source(isolated, "a.example/", "404");
  expect_source(isolated, "gone.test/", "500");
  expect_field("gateway/h", ".status.listeners[*].attachedRoutes", "1 2");
  expect_field("httproutes",
               R"(.items[*].status.parents[*].conditions[?(@.status=="False")].reason)",
               "BackendNotFound NoMatchingListenerHostname NoMatchingParent");
  expect_reasons("httproute/a", "Accepted ResolvedRefs");

  const SocketAddress address = address_of("g");
  expect_source(address, "a.test/a", "two");
  expect_source(address, "a.test/a/c", "one");
  expect_source(address, "a.test/a/b/c", "two", {.method = "PUT"});
  expect_source(address, "a.test/a/c?v=b", "two");
  expect_source(address, "a.test/a/c", "two", {.headers = {{"X-V", "b"}}});
  expect_source(address, "a.test/a/c", "one", {.method = "PUT", .headers = {{"X-V", "b"}}});
  expect_source(address, "a.test/ab", "wild");
  kubectl({"delete", "httproute/first"});
  expect_source(address, "a.test/a/c", "two");
}

TEST_F(ClusterGateway, AnotherNamespaceNeedsAListenersLeaveAndAGrant) {
  install_gateway_definitions();
  kubectl({"create", "namespace", neighbour()});
  const Rouse rouse(settings(22200));
  deploy({.name = "asleep"});
  apply(plain_service("own") +
        gateway("{name: own, protocol: HTTP, port: 80, hostname: own.test}, "
                "{name: guests, protocol: HTTP, port: 80, allowedRoutes: "
                "{namespaces: {from: Selector, selector: {matchLabels: {guest: welcome}}}}}") +
        route("own", "hostnames: [own.test], " + all_to("own")));
  const std::string across = ", namespace: " + namespace_name;
  apply_next_door(plain_service("guest") +
                  route("guest, annotations: {rouse/scale.retention: 1s, rouse/hold.timeout: 1s}",
                        rules({rule("path: {value: /guest}", "guest"),
                               rule("path: {value: /own}", "own" + across),
                               rule("path: {value: /asleep}", "asleep" + across)})));
  const SocketAddress address = address_of("g");
  expect_reasons("httproute/guest", "NotAllowedByListeners RefNotPermitted", neighbour());
  expect_source(address, "any.test/guest", "404");

  kubectl({"label", "namespace", neighbour(), "guest=welcome"});
  expect_source(address, "any.test/guest", "guest");
  EXPECT_EQ(source_of(address, "own.test/guest"), "own");
  EXPECT_EQ(source_of(address, "any.test/own"), "500");

  apply(object("ReferenceGrant", "grant",
               fmt::format("from: [{{group: gateway.networking.k8s.io, kind: HTTPRoute, "
                           "namespace: {}}}], to: [{{group: '', kind: Service}}]",
                           neighbour())));
  expect_source(address, "any.test/own", "own");
  expect_reasons("httproute/guest", "Accepted ResolvedRefs", neighbour());
  // The grant does not let the guest's annotations scale it.
  EXPECT_EQ(source_of(address, "any.test/asleep"), "503");
  EXPECT_EQ(replicas("deployment/asleep"), "0");

  kubectl({"delete", "referencegrant/grant"});
  expect_source(address, "any.test/own", "500");
}

TEST_F(ClusterGateway, StatusAndServiceFollowTheGatewayAndSpareWhatOthersWrote) {
  install_gateway_definitions();
  apply(service_manifest("rouse-g") + "\n" + plain_service("one") + route("r", all_to("one")) +
        gateway(http + ", {name: more, protocol: HTTP, port: 81}"));
  const std::string their_status =
      "status: {parents: [{parentRef: {name: theirs}, controllerName: other/controller, "
      "conditions: [{type: Accepted, status: 'True', reason: Theirs, message: '', "
      "lastTransitionTime: '2020-01-01T00:00:00Z'}]}]}";
  kubectl(
      {"patch", "httproute/r", "--subresource=status", "--type=merge", "--patch", their_status});
  std::optional<Rouse> rouse(std::in_place, settings(22300));
  expect_reasons("httproute/r", "Theirs Accepted ResolvedRefs");
  expect_field("gatewayclass/" + namespace_name, ".status.conditions[*].reason", "Accepted");
  expect_field("gatewayclass/" + namespace_name,
               R"(.status.supportedFeatures[?(@.name=="HTTPRoute")].name)", "HTTPRoute");
  expect_field("gateway/g", R"(.status.conditions[?(@.type=="Programmed")].reason)", "NoResources");
  EXPECT_EQ(field("service/rouse-g", ".spec.ports[*].port"), "80");
  // rouse relies on this while its watch has yet to bring a stranger's Service.
  EXPECT_THAT(
      [this] {
        apply("{apiVersion: v1, kind: Service, metadata: {name: rouse-g, resourceVersion: '1'}}");
      },
      testing::ThrowsMessage<std::runtime_error>(HasSubstr("the object has been modified")));

  kubectl({"delete", "service/rouse-g"});
  expect_source(address_of("g", 81), "a.test/", "one");
  apply(gateway(http));
  expect_field("service/rouse-g", ".spec.ports[*].port", "80");
  expect_field("gateway/g", ".status.conditions[*].observedGeneration", "2 2 2");
  kubectl({"patch", "service/rouse-g", "--patch", "spec: {type: NodePort}"});
  expect_field("service/rouse-g", ".spec.type", "ClusterIP");

  // A restart writes no status again. The new route shows that it has got that far.
  const SocketAddress address = address_of("g");
  const auto versions = [this] {
    return kubectl({"get", "httproute/r", "gatewayclass/" + namespace_name, "service/rouse-g",
                    "--output=jsonpath={.items[*].metadata.resourceVersion}"});
  };
  const std::string before = versions();
  rouse.emplace(settings(22300));
  apply(route("s", all_to("one")));
  expect_reasons("httproute/s", "Accepted ResolvedRefs");
  EXPECT_EQ(versions(), before);
  EXPECT_EQ(address_of("g").text(), address.text());

  kubectl({"delete", "gatewayclass/" + namespace_name});
  apply(object("GatewayClass", namespace_name, "controllerName: other/controller"));
  expect_field("services", ".items[*].metadata.name", "one");
  expect_reasons("httproute/r", "Theirs");
}

TEST_F(ClusterGateway, EachKindOfRouteWakesItsBackendAndLetsItSleep) {
  REQUIRE_TOOL(nghttpd_program);
  install_gateway_definitions();
  const Rouse rouse(settings(22400));
  for (const std::string name : {"http", "tcp", "unweighted"}) {
    deploy({.name = name});
  }
  certificates.folder().write("Say", "said");
  deploy_nghttpd("grpc", "--no-tls 8080");
  deploy_nghttpd("tls", "8080 local.key local.pem");
  const std::string sleeps = ", annotations: {rouse/scale.retention: 1s}";
  apply(gateway(http + ", {name: tcp, protocol: TCP, port: 7000}, "
                       "{name: tls, protocol: TLS, port: 443, tls: {mode: Passthrough}}") +
        route("http" + sleeps,
              "hostnames: [http.test], rules: [{backendRefs: "
              "[{name: unweighted, port: 80, weight: 0}, {name: http, port: 80}]}]") +
        route("grpc" + sleeps, "hostnames: [grpc.test], " + all_to("grpc"), "GRPCRoute") +
        route("tls" + sleeps, "hostnames: [localhost], " + all_to("tls"), "TLSRoute") +
        route("tcp" + sleeps, all_to("tcp"), "TCPRoute"));
  const SocketAddress address = address_of("g");
  expect_field("gateway/g", ".status.listeners[*].attachedRoutes", "2 1 1");
  EXPECT_EQ(field("deployments", ".items[*].spec.replicas"), "0 0 0 0 0");
  {
    // All four wake at once.
    Connection plain = connect_to(address);
    plain.send(Request{.headers = {{"Host", "http.test"}}});
    Connection tunnel = connect_to({.ip = address.ip, .port = 7000});
    tunnel.send(Request{});
    Http2 grpc(connect_to(address));
    const StreamId call =
        grpc.send({.method = "POST",
                   .target = "/Say",
                   .headers = {{"Host", "grpc.test"}, {"Content-Type", "application/grpc"}}});
    Connection secure = connect_to({.ip = address.ip, .port = 443});
    EXPECT_EQ(start_tls(secure, certificates, {.protocol = "h2"}).certificate, "local");
    EXPECT_EQ(Http2(std::move(secure)).fetch({.target = "/Say"}).body, "said");
    EXPECT_EQ(grpc.read_response(call).body, "said");
    EXPECT_EQ(verdict(tunnel.read_response()), "200");
    EXPECT_EQ(verdict(plain.read_response()), "200");
    // Only the open tunnel keeps its backend awake.
    expect_field("deployments", ".items[*].spec.replicas", "0 0 1 0 0");
  }
  EXPECT_TRUE(comes_to("0", "deployment/tcp"));
  EXPECT_EQ(field("deployment/unweighted", ".metadata.generation"), "1");
}

TEST_F(ClusterGateway, TheChartServesTheGuideWithTheRightsThatItGrants) {
  REQUIRE_TOOL("buildah");
  install_gateway_definitions();
  deploy();
  certificates.issue({.name = "shop", .hosts = "DNS:shop.example.com"});
  kubectl({"create", "secret", "tls", "shop-tls", "--cert", certificates.cert("shop"), "--key",
           certificates.key("shop")});
  kubectl({"create", "configmap", "ca", "--from-file=ca.crt=" + certificates.cert("ca")});
  ChartRelease release(namespace_name + "-rouse");
  for (const FencedBlock& block : fenced_blocks(SOURCE_FOLDER "/docs/guides/gateway-api.md")) {
    if (block.language == "yaml") {
      apply(std::regex_replace(block.text, std::regex("ClassName: rouse"),
                               "ClassName: " + release.name()));
    }
  }
  apply(service_manifest("secure") + "\n" +
        object("HTTPRoute", "secure", "parentRefs: [{name: public}], " + all_to("secure")) +
        object("BackendTLSPolicy", "secure",
               "targetRefs: [{group: '', kind: Service, name: secure}], validation: {hostname: "
               "localhost, caCertificateRefs: [{group: '', kind: ConfigMap, name: ca}]}"));
  const std::string values = fmt::format(
      "replicas: 1\nintercept: true\nnamespaces: [{}]\ngateway:\n  serviceType: ClusterIP\n",
      namespace_name);
  release.deploy(values);

  Connection connection = connect_to(address_of("public", 443));
  EXPECT_EQ(start_tls(connection, certificates, {.server_name = "shop.example.com"}).certificate,
            "shop");
  EXPECT_EQ(replicas(), "0");
  EXPECT_EQ(verdict(connection.fetch({.headers = {{"Host", "shop.example.com"}}})), "200");
  expect_field("gatewayclass/" + release.name(), ".status.conditions[*].reason", "Accepted");
  expect_reasons("httproute/shop", "Accepted ResolvedRefs");
  expect_field("backendtlspolicy/secure", ".status.ancestors[*].conditions[*].reason",
               "Accepted ResolvedRefs");
  EXPECT_THAT(release.logs(), Not(testing::ContainsRegex("(warn|error) [^\n]*RBAC")));
  EXPECT_EQ(field("endpointslice/rouse-public.rouse", ".endpoints[*].nodeName"), "node1");

  const auto names_the_service =
      testing::ThrowsMessage<std::runtime_error>(HasSubstr(namespace_name + "/rouse-public"));
  EXPECT_THAT([&] { release.exec({"can-uninstall"}); }, names_the_service);
  EXPECT_THAT([&] { release.deploy(values + "  enabled: false"); }, names_the_service);
}

}  // namespace
}  // namespace rouse::conformance
