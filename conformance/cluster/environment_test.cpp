// A whole namespace under the chart's two replicas.

#include <fmt/core.h>

#include <string>
#include <vector>

#include "conformance/cluster/chart_release.h"
#include "conformance/cluster/chart_traffic.h"
#include "conformance/cluster/workload_fixture.h"

namespace rouse::conformance {
namespace {

class ClusterEnvironment : public WorkloadTest {
 protected:
  void SetUp() override {
    WorkloadTest::SetUp();
    REQUIRE_TOOL("buildah");
  }

  void deploy_shop(const ChartRelease& release) const {
    const std::string probe = "readinessProbe: {tcpSocket: {port: http}, periodSeconds: 1}";
    deploy({.name = "api", .container = probe});
    deploy({.name = "db",
            .kind = "StatefulSet",
            .flags = {"--listen-delay", "2000"},
            .container = probe});
    deploy({.name = "web", .container = probe});
    deploy({.name = "spare"});
    deploy({.name = "worker"});
    kubectl({"delete", "service/spare", "service/worker"});
    kubectl({"patch", "service/api", "--patch", "spec: {selector: {rouse/intercept: 'true'}}"});
    kubectl({"create", "ingress", "web", "--class=" + release.name(), "--rule=shop.test/*=web:80"});
    kubectl({"create", "cronjob", "report", "--schedule=0 0 29 2 *",
             std::string("--image=") + backend_image});
    kubectl({"scale", "deployment/web", "statefulset/db", "deployment/worker", "--replicas=1"});
    kubectl({"scale", "deployment/api", "--replicas=2"});
  }

  // Of api, spare, web, worker and db, and then whether the CronJob is suspended.
  [[nodiscard]] std::string state() const {
    return field("deployments,statefulsets,cronjobs", ".items[*].spec['replicas','suspend']");
  }

  static constexpr const char* asleep = "0 0 0 0 0 true";
  static constexpr const char* awake = "2 0 1 1 1 false";
};

TEST_F(ClusterEnvironment, SleepsByOneAnnotationAndOnePageLoadBringsAllBackAtTheirSizes) {
  ChartRelease release(namespace_name + "-rouse");
  deploy_shop(release);
  release.deploy(fmt::format(R"(
namespaces: [{}]
intercept: true
environments: true
shutdown: {{lingerSeconds: 0}})",
                             namespace_name));
  kubectl({"annotate", "namespace", namespace_name, "rouse/scale.retention=1s"});
  ASSERT_TRUE(eventually([&] { return state() == asleep; }, 1min))
      << state() << release.exec({"why", namespace_name});
  EXPECT_THAT(release.exec({"why", namespace_name}), HasSubstr("CronJob report is suspended"));
  kubectl({"annotate", "--overwrite", "namespace", namespace_name, "rouse/scale.retention=1h"});
  kubectl({"wait", "--for=delete", "pods", "--all", "--timeout=1m"});

  // The replica that does not lead gets the page load, and then the order to sleep.
  const std::vector<ChartPod> pods = release.pods();
  ASSERT_EQ(pods.size(), 2);
  const ChartPod& follower = pods[release.lease_holder().starts_with(pods[0].name + "_") ? 1 : 0];
  const auto ask = [&](const std::string& verb, const std::string& object) {
    return release.kubectl({"exec", follower.name, "--", "rouse", verb, object});
  };
  EXPECT_EQ(verdict(connect_to(follower.http()).fetch(request_for("shop.test"))), "200");
  EXPECT_EQ(field("pod/db-0", ".status.containerStatuses[0].ready"), "true");
  EXPECT_TRUE(eventually([&] { return state() == awake; })) << state();
  EXPECT_THAT(ask("why", namespace_name + "/deployment/worker"),
              HasSubstr("its environment " + namespace_name + " is awake"));

  ask("sleep", namespace_name);
  EXPECT_EQ(state(), asleep);
  release.exec({"wake", "--all", "--for", "10m"});
  EXPECT_EQ(state(), awake);

  // A workload that only its Service leaves out is no member, so its call wakes the others.
  deploy({.name = "monitor", .kind = "StatefulSet"});
  kubectl({"annotate", "service/monitor", "rouse/scale=false"});
  kubectl({"scale", "statefulset/monitor", "--replicas=1"});
  kubectl({"rollout", "status", "statefulset/monitor", "--timeout=1m"});
  ask("sleep", namespace_name);
  const std::string url = "http://" + field("service/api", ".spec.clusterIP");
  EXPECT_EQ(run(run_in("monitor-0", {"curl", "--silent", "--noproxy", "*", url})).output, "hello");
}

}  // namespace
}  // namespace rouse::conformance
