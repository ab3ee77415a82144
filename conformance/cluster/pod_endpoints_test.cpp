// Pods that Kubernetes lists in no EndpointSlice.

#include <fmt/core.h>

#include <atomic>
#include <future>
#include <string>

#include "conformance/cluster/workload_fixture.h"
#include "conformance/support/harness/load.h"

namespace rouse::conformance {
namespace {

using ClusterPodEndpoints = WorkloadTest;

TEST_F(ClusterPodEndpoints, AnInterceptedPodServesBeforeItIsReadyAndThroughEachSwitch) {
  const auto set_key = [this](const std::string& value) {
    kubectl(
        {"patch", "service/web", "--patch", "spec: {selector: {rouse/intercept: " + value + "}}"});
  };
  const auto kubernetes_lists = [this](const std::string& readiness) {
    return eventually([&] {
      return field("endpointslices", ".items[*].endpoints[*].conditions.ready") == readiness;
    });
  };
  deploy(
      {.container = "readinessProbe: {httpGet: {path: /, port: http}, initialDelaySeconds: 600}"});
  set_key("'true'");
  const Rouse rouse(service("scale: {retention: 3s}"));
  EXPECT_EQ(rouse.get("/").status, 200);
  kubectl({"patch", "deployment/web", "--patch",
           "spec: {template: {spec: {containers: [{name: app, readinessProbe: null}]}}}"});
  kubectl({"rollout", "status", "deployment/web"});
  journal.wait_for("exit");
  LongRequest working(rouse, journal);
  set_key("null");
  ASSERT_TRUE(kubernetes_lists("true"));

  std::atomic<bool> over = false;
  auto calls = std::async(std::launch::async, [&] {
    return throughout(wait_limit, [&] {
      return !over && rouse.get("/").status == 200 && rouse.service().ready == 1;
    });
  });
  set_key("'true'");
  EXPECT_TRUE(kubernetes_lists(""));
  set_key("null");
  EXPECT_TRUE(kubernetes_lists("true"));
  set_key("'true'");
  EXPECT_TRUE(kubernetes_lists(""));
  EXPECT_EQ(calls.wait_for(0s), std::future_status::timeout) << "a call found no endpoint";
  over = true;
  calls.wait();
  working.finish();
  EXPECT_TRUE(comes_to("0"));
  EXPECT_EQ(journal.count("start"), 2);
}

TEST_F(ClusterPodEndpoints, ANeedWithoutAServiceIsReadyFirstAndStaysUpWhileItIsBusy) {
  deploy();
  deploy({.name = "worker",
          .container = "readinessProbe: {httpGet: {path: /, port: http}, initialDelaySeconds: 2, "
                       "periodSeconds: 1}"});
  kubectl({"delete", "service/worker"});
  const auto tell_worker = [this](const std::string& target) {
    const auto ip =
        Ip::parse(field("pods", R"(.items[?(@.metadata.labels.app=="worker")].status.podIP)"));
    EXPECT_EQ(connect_to({.ip = ip.value(), .port = 8080}).fetch({.target = target}).status, 200);
  };
  const Rouse rouse(fmt::format(R"(
defaults: {{scale: {{retention: 0}}}}
services:
  web: {{{}, needs: [worker]}}
  worker: {{{}, busy: {{path: /busy}}}}
{})",
                                driver(), driver("workload: deployment/worker"), as_admin()));
  {
    Connection stream = rouse.send({.target = "/stream?count=100000&ms=100"});
    ASSERT_TRUE(comes_to("1"));
    EXPECT_EQ(field("deployment/worker", ".status.readyReplicas"), "1");
    ASSERT_EQ(stream.read_response_head().status, 200);
    tell_worker("/job");
  }
  ASSERT_TRUE(comes_to("0"));
  EXPECT_TRUE(eventually(
      [&] { return rouse.service("worker").why.find("GET /busy answers") != std::string::npos; }));
  EXPECT_EQ(replicas("deployment/worker"), "1");
  tell_worker("/rest");
  EXPECT_TRUE(comes_to("0", "deployment/worker"));
}

}  // namespace
}  // namespace rouse::conformance
