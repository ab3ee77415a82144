#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <string>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

class ClusterAnnotations : public ClusterTest {
 protected:
  // By default, each Service has the host of its own name.
  void route(const std::string& service, const std::string& annotations,
             const std::string& host = "") const {
    apply(fmt::format(R"(
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{name: {0}, annotations: {{{1}}}}}
spec:
  ingressClassName: {2}
  rules:
    - host: {3}
      http:
        paths: [{{path: /, pathType: Prefix, backend: {{service: {{name: {0}, port: {{number: 80}}}}}}}}]
)",
                      service, annotations, namespace_name, host.empty() ? service : host));
  }

  static Request request_for(const std::string& service) {
    return {.headers = {{"Host", service}}};
  }

  static bool turns_ready(const Rouse& rouse) {
    return eventually([&] { return rouse.admin({.target = "/readyz"}).status == 200; });
  }

  // Each on a line, as "KIND/NAME REASON: message".
  [[nodiscard]] std::string warnings() const {
    return kubectl({"get", "events", "--field-selector=type=Warning,source=rouse",
                    "-o=jsonpath={range .items[*]}{.involvedObject.kind}/{.involvedObject.name} "
                    R"({.reason}: {.message}{"\n"}{end})"});
  }
};

TEST_F(ClusterAnnotations, ThoseWithoutAnEffectGetAnEvent) {
  deploy();
  deploy({.name = "stray"});
  route("web", "");
  kubectl({"annotate", "deployment/web", "service/stray", "rouse/scale.retention=1m"});
  kubectl({"annotate", "namespace/" + namespace_name, "rouse/retention=1m"});
  kubectl({"label", "service/web", "rouse/intercept=true"});
  apply(R"(
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: web, rouse/intercept: 'true'}, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: udp}
spec: {selector: {app: web, rouse/intercept: 'true'}, ports: [{port: 53, protocol: UDP}]}
)");
  std::string settings = as_ingress();
  settings.insert(settings.rfind('}'), fmt::format(", advertise: {}", node_ip));
  const Rouse rouse(settings);

  const Arguments expected{
      "Deployment/web NoEffect: rouse/scale.retention: has no effect on this Deployment",
      "Namespace/" + namespace_name + " NoEffect: rouse/retention",
      "Service/headless NotIntercepted",
      "Service/stray NoEffect: rouse/scale.retention",
      "Service/udp NotIntercepted",
      "Service/web NoEffect: rouse/intercept"};
  std::string seen;
  EXPECT_TRUE(eventually([&] {
    seen = warnings();
    return std::ranges::count(seen, '\n') + 1 >= std::ssize(expected);
  }));
  for (const std::string& line : expected) {
    EXPECT_THAT(seen, testing::HasSubstr(line));
  }
}

TEST_F(ClusterAnnotations, AWorkerWithoutAServiceWakesAndSleepsWithItsDependant) {
  deploy();
  deploy({.name = "worker"});
  kubectl({"delete", "service/worker"});
  kubectl({"scale", "deployment/worker", "--replicas=2"});
  route("web", "rouse/scale.retention: '0', rouse/needs: '[deployment/worker]'");
  const Rouse rouse(as_ingress() + "defaults: {scale: {retention: 1s}}\n");
  ASSERT_TRUE(turns_ready(rouse));
  ASSERT_TRUE(eventually([&] { return replicas("deployment/worker") == "0"; }));
  {
    Request request = request_for("web");
    request.target = "/stream?count=100000&ms=100";
    Connection stream = rouse.send(request);
    ASSERT_EQ(stream.read_response_head().status, 200);
    EXPECT_EQ(replicas("deployment/worker"), "2");
  }
  EXPECT_TRUE(eventually([&] { return replicas("deployment/worker") == "0"; }));
}

TEST_F(ClusterAnnotations, MembersOfAnOpenPoolTakeTurnsAndAShutOneIsRefused) {
  for (const char* name : {"first", "second", "third"}) {
    deploy({.name = name});
  }
  route("first", "rouse/scale.preempt_after: '0', rouse/pool: open");
  route("second", "rouse/scale.preempt_after: '0', rouse/pool: open");
  route("third", "rouse/pool: shut");
  const Rouse rouse(as_ingress() +
                    fmt::format("pools: {{shut: {{capacity: {{backends: 1}}}}, "
                                "open: {{capacity: {{backends: 1}}, namespaces: [{}]}}}}\n",
                                namespace_name));
  ASSERT_TRUE(turns_ready(rouse));
  EXPECT_EQ(rouse.fetch(request_for("first")).status, 200);
  EXPECT_EQ(rouse.fetch(request_for("second")).status, 200);
  EXPECT_EQ(replicas("deployment/first"), "0");
  EXPECT_THAT(warnings(), testing::HasSubstr("Ingress/third BadAnnotation: rouse/pool: no pool"));
}

TEST_F(ClusterAnnotations, AModelWakesOnlyItsOwnPods) {
  deploy({.name = "chat"});
  deploy({.name = "code"});
  route("chat",
        "rouse/scale.retention: 1h, rouse/model: 'llama:8b, gpt-4o', rouse/rewrite.model: x",
        "llm");
  route("code", "rouse/scale.retention: 1h, rouse/model: coder", "llm");
  const Rouse rouse(as_ingress());
  ASSERT_TRUE(turns_ready(rouse));
  const auto host = request_for("llm").headers;
  EXPECT_EQ(rouse
                .fetch({.method = "POST",
                        .target = "/v1/echo",
                        .headers = host,
                        .body = R"({"model": "gpt-4o"})"})
                .body,
            R"({"model": "x"})");
  EXPECT_THAT(rouse.fetch({.target = "/v1/models/coder", .headers = host}).body,
              testing::HasSubstr("asleep"));
  EXPECT_EQ(replicas("deployment/code"), "0");
}

}  // namespace
}  // namespace rouse::conformance
