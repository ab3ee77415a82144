// Who gets through an intercepted Service, and with which protocols.

#include <fmt/core.h>

#include <filesystem>
#include <regex>
#include <string>

#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/chart_traffic.h"
#include "conformance/cluster/workload_fixture.h"
#include "conformance/support/harness/manual.h"

namespace rouse::conformance {
namespace {

class ClusterCallers : public WorkloadTest {
 protected:
  // The guide's Service "api", with these annotations, and its policy that admits "app: web".
  void follow_the_guide(const std::string& annotations) const {
    deploy({.name = "api"});
    kubectl({"delete", "service/api"});
    for (const FencedBlock& block :
         fenced_blocks(SOURCE_FOLDER "/docs/guides/in-cluster-callers.md")) {
      if (block.language == "yaml") {
        apply(
            std::regex_replace(block.text, std::regex("rouse/scale.retention: 15m"), annotations));
      }
    }
  }

  // Its pods run a program of this machine, which is to listen on $PORT.
  void deploy_from_this_machine(const std::string& name, const std::string& script) const {
    apply(fmt::format(R"(
apiVersion: v1
kind: Service
metadata: {{name: {0}, annotations: {{rouse/scale.retention: 1s}}}}
spec: {{selector: {{app: {0}, rouse/intercept: 'true'}}, ports: [{{name: {0}, port: 7000}}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: {0}}}
spec:
  replicas: 0
  selector: {{matchLabels: {{app: {0}}}}}
  template:
    metadata: {{labels: {{app: {0}}}}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      volumes: [{{name: usr, hostPath: {{path: /usr}}}}, {{name: shared, hostPath: {{path: '{2}'}}}}]
      containers:
        - name: app
          image: localhost/busybox:test
          imagePullPolicy: Never
          args: [-c, 'ln -s /usr/lib /usr/lib64 /; {1}']
          env: [{{name: BIND, value: 0.0.0.0}}, {{name: PORT, value: '7000'}}]
          volumeMounts: [{{name: usr, mountPath: /usr, readOnly: true}}, {{name: shared, mountPath: /shared}}]
)",
                      name, script, shared_folder().string()));
  }

  [[nodiscard]] std::filesystem::path shared_folder() const {
    return std::filesystem::path(journal.path()).parent_path();
  }
  [[nodiscard]] std::string ip_of(const std::string& name) const {
    return field("service/" + name, ".spec.clusterIP");
  }
  [[nodiscard]] static Arguments curl_of(const std::string& url) {
    return {"curl", "--silent", "--noproxy", "*", "--header", "Host: elsewhere.test", url};
  }

  // Until kube-proxy has seen rouse's slice, the node itself refuses the connection.
  [[nodiscard]] static Outcome once_routed(const Arguments& command) {
    constexpr int curl_could_not_connect = 7;
    Outcome outcome;
    EXPECT_TRUE(eventually([&] {
      outcome = run(command);
      return outcome.status != curl_could_not_connect &&
             outcome.errors.find("Connection refused") == std::string::npos;
    }));
    return outcome;
  }

  // Either call would reach the private port from a node's address, which "api" admits.
  void expect_no_way_in_through(const ChartRelease& release) const {
    kubectl({"create", "ingress", "login", "--class=" + release.name(),
             "--rule=login.test/*=api:80",
             "--annotation=rouse/auth.forward.url=http://" + ip_of("api")});
    for (const ChartPod& pod : release.pods()) {
      const auto status = [&pod] {
        return connect_to(pod.http()).fetch(request_for("login.test")).status;
      };
      EXPECT_TRUE(eventually([&] { return status() != 404; }));
      // The node sends about half of them back to the replica that they came from.
      for (int count = 0; count < 8; ++count) {
        EXPECT_EQ(status(), 500);
      }
    }

    release.kubectl({"create", "service", "nodeport", "detour",
                     "--tcp=80:" + field("endpointslice/api.rouse", ".ports[0].port")});
    release.kubectl({"set", "selector", "service/detour", "app.kubernetes.io/component=proxy"});
    const Outcome outside = once_routed(curl_of(fmt::format(
        "http://{}:{}", node_ip, release.field("service/detour", ".spec.ports[0].nodePort"))));
    EXPECT_EQ(outside.output, "");
  }

  void expect_refusal_without_a_wake(const Arguments& command) const {
    const std::string generation = field("deployment/api", ".metadata.generation");
    const Outcome outcome = once_routed(command);
    EXPECT_NE(outcome.status, 0);
    EXPECT_EQ(outcome.output, "");
    EXPECT_EQ(field("deployment/api", ".metadata.generation"), generation);
  }
};

TEST_F(ClusterCallers, PoliciesDecideWhoWakesAndACallSharesItsServiceWithTheIngress) {
  follow_the_guide("rouse/scale.retention: 1s, rouse/scale.limit: '1'");
  kubectl({"create", "ingress", "api", "--class=" + namespace_name, "--rule=api.test/*=api:80"});
  apply(R"(
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: grounded}
spec: {podSelector: {matchLabels: {app: web}}, policyTypes: [Egress]})");
  const Rouse rouse(fmt::format(
      "cluster: {{kubeconfig: '{0}/run/admin.kubeconfig', ingress_class: {1}, namespaces: [{1}], "
      "advertise: {2}, ports: 22000-22099}}\n",
      cluster_state().string(), namespace_name, node_ip));
  start_caller("stranger");
  start_caller("web", "app: web");
  const std::string url = "http://" + ip_of("api");
  const std::string name = namespace_name + "/api:80";

  expect_refusal_without_a_wake(run_in("stranger", curl_of(url)));
  EXPECT_TRUE(gets_event("CallerRefused", "/api does not let it in"));
  expect_refusal_without_a_wake(run_in("web", curl_of(url)));
  expect_refusal_without_a_wake(curl_of(url));  // From rouse's own address.
  EXPECT_EQ(verdict(rouse.get("/")), "404 no_route");
  EXPECT_EQ(rouse.service(name).state, "asleep");

  kubectl({"delete", "networkpolicy/grounded"});
  const Arguments call = run_in("web", curl_of(url));
  const Arguments slow_call = run_in("web", curl_of(url + "/?ms=5000"));
  ASSERT_TRUE(eventually([&] { return run(call).output == "hello"; }));
  Child slow(slow_call);
  ASSERT_TRUE(rouse.carries(1, name));
  const size_t stops = journal.count("term");
  EXPECT_TRUE(throughout(2s, [&] { return journal.count("term") == stops; }));
  Connection visitor = rouse.send({.headers = {{"Host", "api.test"}}});
  EXPECT_TRUE(rouse.holds(1, name));
  EXPECT_EQ(slow.wait(), 0);
  EXPECT_EQ(slow.output(), "hello");
  EXPECT_EQ(verdict(visitor.read_response()), "200");
  EXPECT_TRUE(comes_to("0", "deployment/api"));

  apply(service_manifest("vault") + R"(
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: vault}
spec: {podSelector: {matchLabels: {app: vault}}})");
  for (const std::string option : {"split={vault: 1}", "mirror.service=vault"}) {
    kubectl({"annotate", "service/api", "rouse/" + option});
    EXPECT_TRUE(eventually([&] { return run(call).status != 0; })) << option;
    kubectl({"annotate", "service/api", "rouse/" + option.substr(0, option.find('=')) + "-"});
    EXPECT_TRUE(eventually([&] { return run(call).output == "hello"; }));
  }
}

TEST_F(ClusterCallers, TheChartServesGrpcAndRedisButNoNodePort) {
  REQUIRE_TOOL("buildah");
  REQUIRE_TOOL("redis-check-rdb");
  REQUIRE_PYTHON_MODULE("grpc");
  follow_the_guide("rouse/scale.retention: 1s");
  // Debian's redis-tools has the server, which acts by the name that it is called.
  deploy_from_this_machine("redis",
                           "ln -s /usr/bin/redis-check-rdb /server; exec /server --port $PORT "
                           "--protected-mode no --dir /shared");
  std::filesystem::copy_file(peer("grpc_server").back(), shared_folder() / "server.py");
  deploy_from_this_machine("grpc", "exec /usr/bin/python3 /shared/server.py");
  ChartRelease release(namespace_name + "-rouse");
  release.deploy(fmt::format(
      "namespaces: [{}]\nintercept: true\nconfig: {{defaults: {{busy: false}}}}", namespace_name));
  start_caller("web", "app: web");

  Child grpc(
      run_in("web", peer("grpc_client", {ip_of("grpc") + ":7000", "chat", "unary", "large"})));
  const auto redis = [&](const Arguments& words) {
    Arguments command = run_in("web", {"redis-cli", "-e", "-h", ip_of("redis"), "-p", "7000"});
    command.insert(command.end(), words.begin(), words.end());
    const Outcome outcome = once_routed(command);
    return outcome.output + outcome.errors;
  };
  EXPECT_EQ(redis({"set", "key", "kept"}), "OK\n");
  EXPECT_EQ(redis({"blpop", "nothing", "3"}), "\n") << "it is silent for longer than the retention";
  EXPECT_EQ(redis({"save"}), "OK\n");
  EXPECT_EQ(grpc.wait(), 0) << grpc.errors();
  EXPECT_EQ(grpc.output(), "chat: A B OK\nunary: hello\nlarge: intact\n");
  ASSERT_TRUE(comes_to("0", "deployment/redis") && comes_to("0", "deployment/grpc"));
  EXPECT_EQ(redis({"get", "key"}), "kept\n");

  // The guide's policy names another namespace for rouse.
  EXPECT_TRUE(gets_event("CallsBlocked", "from rouse, but NetworkPolicy"));
  kubectl({"delete", "networkpolicy/api"});
  const std::string url = "http://" + ip_of("api");
  kubectl({"patch", "service/api", "--patch", "spec: {type: NodePort}"});
  ASSERT_TRUE(gets_event("PodsOnly", "only pods can call it"));
  expect_refusal_without_a_wake(curl_of(
      fmt::format("http://{}:{}", node_ip, field("service/api", ".spec.ports[0].nodePort"))));
  EXPECT_TRUE(gets_event("CallerRefused", "it is a node"));
  EXPECT_EQ(run(run_in("web", curl_of(url))).output, "hello");
  kubectl({"patch", "service/api", "--patch", "spec: {type: ClusterIP}"});
  const Arguments of_the_node = curl_of(url);
  EXPECT_TRUE(eventually([&] { return run(of_the_node).output == "hello"; }));
  expect_no_way_in_through(release);
}

}  // namespace
}  // namespace rouse::conformance
