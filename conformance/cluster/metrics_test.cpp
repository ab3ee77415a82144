#include "conformance/support/harness/metrics.h"

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

using testing::IsSupersetOf;

using ClusterMetrics = ClusterTest;

TEST_F(ClusterMetrics, AWakeThatFindsNoGpuIsUnschedulableAndNoError) {
  deploy({.container = "resources: {limits: {nvidia.com/gpu: 1}}"});
  const auto gpus = [](const std::string& kind) {
    return "rouse_service_resources{service=web,resource=nvidia.com/gpu,kind=" + kind + "}";
  };
  // The scheduler must have had its say by then, on however busy a cluster.
  const Rouse rouse(one_service(driver(), "ready: {timeout: 15s}", as_admin()));
  Connection client = rouse.send();
  Metrics waiting;
  ASSERT_TRUE(eventually([&] {
    waiting = scrape(rouse);
    return waiting["rouse_backends{service=web,state=unschedulable}"] == 1;
  }));
  EXPECT_THAT(waiting, IsSupersetOf(Metrics{{"rouse_backends{service=web,state=starting}", 0},
                                            {gpus("requested"), 1},
                                            {gpus("deserved"), 1},
                                            {gpus("allocated"), 0}}));
  EXPECT_EQ(verdict(client.read_response()), "503 wake_failed");
  EXPECT_EQ(series_with("rouse_wakes_total", scrape(rouse)),
            (Metrics{{"rouse_wakes_total{service=web,result=ready}", 0},
                     {"rouse_wakes_total{service=web,result=unschedulable}", 1},
                     {"rouse_wakes_total{service=web,result=timeout}", 0},
                     {"rouse_wakes_total{service=web,result=error}", 0}}));
}

TEST_F(ClusterMetrics, ASharedWorkloadHoldsItsGpuOnceAndOnlyAwakeAndItsSeriesGoWithItsIngress) {
  const std::string gpu = "example.com/" + namespace_name;
  kubectl({"patch", "node/node1", "--subresource=status", "--type=merge", "--patch",
           fmt::format(R"({{"status": {{"capacity": {{"{0}": 1}}, "allocatable": {{"{0}": 1}}}}}})",
                       gpu)});
  deploy({.container = "resources: {limits: {" + gpu + ": 1}}"});
  apply(fmt::format(R"(
apiVersion: v1
kind: Service
metadata: {{name: twin}}
spec: {{selector: {{app: web}}, ports: [{{port: 80, targetPort: http}}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{name: web, annotations: {{rouse/scale.retention: '0'}}}}
spec:
  ingressClassName: {}
  rules:
    - http:
        paths:
          - {{path: /, pathType: Prefix, backend: {{service: {{name: web, port: {{number: 80}}}}}}}}
          - {{path: /2, pathType: Prefix, backend: {{service: {{name: twin, port: {{number: 80}}}}}}}}
)",
                    namespace_name));
  const Rouse rouse(as_ingress());
  const auto gpus = [&](const std::string& rest) {
    std::vector<double> values;
    for (const auto& [series, value] :
         series_with(fmt::format("resource={}{}", gpu, rest), scrape(rouse))) {
      values.push_back(value);
    }
    return values;
  };
  const auto allocates = [&](double count) {
    return eventually([&] { return gpus(",kind=allocated") == std::vector{count}; });
  };
  ASSERT_TRUE(eventually([&] { return gpus("}").size() == 1; }));
  EXPECT_THAT(gpus(",kind=allocated"), testing::IsEmpty()) << "it has never woken";
  {
    Connection stream = rouse.send({.target = "/stream?count=100000&ms=100"});
    ASSERT_EQ(stream.read_response_head().status, 200);
    EXPECT_TRUE(allocates(1));
  }
  EXPECT_TRUE(allocates(0));
  EXPECT_THAT(gpus(",kind="), testing::Each(0));
  EXPECT_THAT(gpus("}"), testing::ElementsAre(testing::Gt(0))) << "the GPU-seconds saved";

  const Metrics metrics = series_with("service=" + namespace_name + "/web:80", scrape(rouse));
  double phases = 0;
  for (const auto& [series, seconds] : series_with("phase_duration_seconds_sum", metrics)) {
    phases += seconds;
  }
  EXPECT_GT(phases, 0);
  EXPECT_THAT(series_with("rouse_wake_duration_seconds_sum", metrics),
              testing::ElementsAre(testing::Pair(testing::_, testing::DoubleNear(phases, 1e-6))));

  kubectl({"delete", "ingress/web"});
  EXPECT_TRUE(eventually([&] { return series_with(namespace_name, scrape(rouse)).empty(); }));
}

}  // namespace
}  // namespace rouse::conformance
