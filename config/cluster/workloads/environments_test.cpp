#include "config/cluster/workloads/environments.h"

#include <gmock/gmock.h>

#include <string>
#include <variant>
#include <vector>

#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The namespace "a" is an environment, with an Ingress to the Deployment "web".
struct PreviewCluster : TestObjects {
  explicit PreviewCluster(const std::string& file = "") : TestObjects(file) {
    annotate("a", {{"scale.retention", "9m"}});
    selecting("a");
    workload("a");
    ingress("a", "i", {"h/"});
  }

  // One that is awaited ends in "+".
  std::vector<std::string> members() {
    std::vector<std::string> names;
    for (const auto& each : translate().services) {
      if (!each->tenancy->environment.empty() && each->scaled()) {
        names.push_back(each->name + (each->tenancy->awaited ? "+" : ""));
      }
    }
    return names;
  }
};

TEST(EnvironmentMembers, AreAllWorkloadsByTheirRoutedPortOrByThemselves) {
  PreviewCluster cluster;
  cluster.selecting("a", "db");
  cluster.workload("a", "db", "StatefulSet");
  cluster.workload("a", "worker");
  cluster.workload("b", "stranger");
  EXPECT_THAT(cluster.members(),
              ElementsAre("a/deployment/worker", "a/statefulset/db+", "a/web:80+"));
  EXPECT_EQ(
      std::get<Kubernetes>(cluster.settings_of("a/statefulset/db").driver),
      (Kubernetes{.namespace_name = "a", .workload = Workload{"statefulsets", "apps", "db"}}));
  EXPECT_THAT(cluster.problems(), IsEmpty());
  EXPECT_THAT(cluster.unused(), IsEmpty());

  cluster.namespaces.front().terminating = true;
  cluster.services.clear();
  EXPECT_TRUE(cluster.settings_of("a/deployment/worker").tenancy->terminating);
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(EnvironmentMembers, LeaveOutWhatSaysSoOrHasAnOperator) {
  PreviewCluster cluster;
  cluster.workloads.front().annotations = {{"scale", "False"}};
  cluster.workload("a", "typo").annotations = {{"scale", "flase"}};
  cluster.workload("a", "managed").manager = "Kafka";
  WorkloadOutline& allowed = cluster.workload("a", "allowed");
  allowed.manager = "Kafka";
  allowed.annotations = {{"scale", "true"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/deployment/allowed"));
  EXPECT_FALSE(cluster.settings_of("a/web:80").scaled());
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("a/managed LeftOut")));
  EXPECT_THAT(cluster.unused(), ElementsAre(HasSubstr("counts as false")));
}

TEST(EnvironmentMembers, NeverSleepBehindAServiceThatCannotWakeThem) {
  PreviewCluster cluster;
  cluster.workload("a", "green").labels = {{"app", "web"}};
  EXPECT_THAT(cluster.members(), IsEmpty());
  EXPECT_THAT(cluster.problems(), testing::Each(HasSubstr("selects other workloads too")));

  cluster.services.front().annotations = {{"kubernetes.workload", "deploy/green"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/deployment/web+", "a/web:80+"));
  cluster.workloads.clear();
  cluster.services.front().annotations = {{"kubernetes.workload", "rollouts.argoproj.io/web"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+"));
}

TEST(EnvironmentMembers, AreNotInRousesNamespaceOrKubeSystem) {
  PreviewCluster cluster;
  cluster.namespaces.front().annotations = {{"scale", "false"}, {"scale.retention", "1m"}};
  for (const char* name : {"kube-system", "rouse"}) {
    cluster.annotate(name, {{"scale", "true"}});
    cluster.workload(name);
  }
  EXPECT_THAT(cluster.members(), IsEmpty());
  EXPECT_THAT(cluster.problems(),
              ElementsAre(HasSubstr("the cluster needs it"), HasSubstr("rouse itself runs in it")));
}

TEST(EnvironmentSettings, AreUnderAMembersOwnAndNeverChooseItsSize) {
  PreviewCluster cluster("defaults: {scale: {max: 5}, hold: {timeout: 1s}}");
  cluster.namespaces.front().annotations = {{"scale", "{retention: 9m, wake_to: 3}"},
                                            {"hold.timeout", "2s"},
                                            {"ready.path", "/up"},
                                            {"allow", "10.0.0.0/8"}};
  cluster.workload("a", "worker").annotations = {{"busy.cpu", "1"}, {"needs", "[web]"}};
  cluster.ingresses.front().annotations = {{"hold.timeout", "3s"}};
  const Service worker = cluster.settings_of("a/deployment/worker");
  EXPECT_EQ(worker.scale.retention, 9min);
  EXPECT_EQ(worker.hold.timeout, 2s);
  EXPECT_EQ(worker.busy.cpu, 1);
  EXPECT_THAT(worker.needs, ElementsAre("a/web:80"));
  const Service web = cluster.settings_of("a/web:80");
  EXPECT_EQ(web.hold.timeout, 3s);
  EXPECT_TRUE(web.scale.wakes_to_last() && !web.scale.max && !web.ready.path);
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("Namespace a NoEffect: rouse/allow"),
                                              HasSubstr("Namespace a NoEffect: rouse/ready.path"),
                                              HasSubstr("Namespace a NoEffect: rouse/scale")));

  cluster.services.front().annotations = {{"scale.max", "2"}};
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.max, 2);
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, 9min);
}

TEST(EnvironmentSettings, AFaultKeepsEveryMemberUp) {
  PreviewCluster cluster;
  cluster.namespaces.front().annotations.emplace("bussy.cpu", "1");
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, never);
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("Namespace a BadAnnotation")));
}

}  // namespace
}  // namespace rouse::config
