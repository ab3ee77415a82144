#include <random>
#include <thread>

#include "conformance/cluster/cluster.h"

namespace rouse::conformance {
namespace {

using ClusterScaling = ClusterTest;

TEST_F(ClusterScaling, ADeploymentWakesSleepsAndWakesAgain) {
  deploy();
  const Rouse rouse(one_service(driver(), "scale: {retention: 500ms}", as_admin()));
  for (size_t wakes = 1; wakes <= 2; ++wakes) {
    std::vector<Connection> clients;
    clients.reserve(50);
    while (clients.size() < 50) {
      clients.push_back(rouse.send());
    }
    for (Connection& client : clients) {
      EXPECT_EQ(verdict(client.read_response()), "200");
    }
    ASSERT_TRUE(rouse.becomes("asleep"));
    EXPECT_EQ(replicas(), "0");
    EXPECT_EQ(journal.count("start"), wakes);
    EXPECT_EQ(journal.count("request"), 50 * wakes);
  }
}

TEST_F(ClusterScaling, AStatefulSetWakesAgainWhileItsLastPodIsStillGoing) {
  deploy({.kind = "StatefulSet", .flags = {"--exit-delay", "1000"}});
  const Rouse rouse(one_service(driver(), "scale: {retention: 200ms}", as_admin()));
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  journal.wait_for("term");
  EXPECT_EQ(verdict(rouse.fetch()), "200");
  EXPECT_GT(journal.wait_for("request", 1).time, journal.wait_for("start", 1).time);
}

TEST_F(ClusterScaling, ACustomKindIsFoundAndScaledByItsSubresource) {
  apply(service_manifest());
  const Rouse rouse(one_service(driver("workload: widget.rouse.test/web"),
                                "scale: {retention: 2s, wake_to: 1}", as_admin()));
  EXPECT_TRUE(rouse.logs("the cluster has no resource widget.rouse.test"));
  apply(R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.rouse.test}
spec:
  group: rouse.test
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
  - name: v1beta3
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
    subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
)");
  kubectl({"wait", "--for=condition=Established", "crd/widgets.rouse.test"});
  apply("{apiVersion: rouse.test/v1beta3, kind: Widget, metadata: {name: web}, spec: {size: 3}}");
  const auto has_size = [this](const char* size) {
    return eventually([&] { return field("widget/web", ".spec.size") == size; });
  };
  ASSERT_TRUE(rouse.logs("found at a size of 3"));
  // Without a pod it counts as starting, which only an order cuts short.
  EXPECT_LT(rouse.admin({.method = "POST", .target = "/v1/services/web/sleep"}).status, 300);
  ASSERT_TRUE(has_size("0"));

  // The test is the kind's controller.
  Connection client = rouse.send();
  ASSERT_TRUE(has_size("1"));
  apply("{apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: " +
        pod_spec() + "}");
  EXPECT_EQ(verdict(client.read_response()), "200");
  ASSERT_TRUE(has_size("0"));
  EXPECT_EQ(rouse.service().state, "stopping");
  kubectl({"delete", "pod/web", "--wait=false"});
  EXPECT_TRUE(rouse.becomes("asleep"));
}

// The backend dies the moment that it is told to, so a request sent to a doomed pod would be cut.
TEST_F(ClusterScaling, NoRequestIsLostAroundTheMomentOfSleep) {
  deploy();
  const Rouse rouse(one_service(driver(), "scale: {retention: 100ms}", as_admin()));
  std::mt19937 random(2);
  std::vector<std::string> sent;
  while (journal.count("start") < 6 && sent.size() < 200) {
    sent.push_back(std::to_string(sent.size()));
    ASSERT_EQ(verdict(rouse.fetch({.method = "POST",
                                   .target = "/sleep?ms=200",
                                   .headers = {{"X-Id", sent.back()}},
                                   .body = "once"})),
              "200");
    std::this_thread::sleep_for(90ms + 1ms * (random() % 50));
  }
  std::vector<std::string> received;
  std::ranges::transform(journal.events("request"), std::back_inserter(received), &Event::id);
  EXPECT_EQ(received, sent);
  EXPECT_GE(journal.count("start"), 6);
}

TEST_F(ClusterScaling, ARestartedRouseAdoptsTheWorkloadAndLaterPutsItToSleep) {
  deploy();
  {
    const Rouse first(one_service(driver(), "scale: {wake_to: 2}", as_admin()));
    EXPECT_EQ(verdict(first.fetch()), "200");
    EXPECT_TRUE(eventually([&] { return first.service().ready == 2; }));
  }
  EXPECT_EQ(replicas(), "2");
  const Rouse second(one_service(driver(), "scale: {retention: 3s}", as_admin()));
  EXPECT_EQ(verdict(second.fetch()), "200");
  // The pods can serve before the workload's size has been read.
  EXPECT_TRUE(eventually([&] { return second.service().desired == 2; }));
  EXPECT_TRUE(second.becomes("asleep"));
  EXPECT_EQ(journal.count("start"), 2);
}

}  // namespace
}  // namespace rouse::conformance
