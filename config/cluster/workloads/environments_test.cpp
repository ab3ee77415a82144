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
  cluster.workload("a", "proxy").labels = {{"app.kubernetes.io/name", "rouse"}};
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

TEST(EnvironmentMembers, NeverSleepBehindALabelThatOnlyTheirPodsHave) {
  PreviewCluster cluster;
  cluster.workloads.front().object.kind = "StatefulSet";
  cluster.workload("a", "worker");
  for (const kube::Labels& selector :
       std::vector<kube::Labels>{{{"app", "web"}, {"role", "primary"}},
                                 {{"statefulset.kubernetes.io/pod-name", "web-0"}}}) {
    cluster.services.front().selector = selector;
    EXPECT_THAT(cluster.members(), ElementsAre("a/deployment/worker"));
    EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("a label that the template lacks")));
  }
  cluster.services.front().annotations = {{"kubernetes.workload", "sts/web"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/deployment/worker", "a/web:80+"));
}

TEST(EnvironmentMembers, TakeTheAnnotationsOfAServiceThatNothingLeadsTo) {
  PreviewCluster cluster;
  for (const char* name : {"api", "db", "kept"}) {
    cluster.workload("a", name);
  }
  cluster.selecting("a", "api").annotations = {{"needs", "[db]"}};
  cluster.selecting("a", "db");
  cluster.selecting("a", "kept").annotations = {{"scale", "false"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/api:80+", "a/db:80+", "a/web:80+"));
  EXPECT_THAT(cluster.settings_of("a/api:80").needs, ElementsAre("a/db:80"));
  EXPECT_FALSE(cluster.settings_of("a/kept:80").scaled());
  EXPECT_THAT(cluster.translate().left_out, ElementsAre("a/Deployment/kept"));
  EXPECT_THAT(cluster.problems(), IsEmpty());
  EXPECT_THAT(cluster.unused(), IsEmpty());
}

TEST(EnvironmentMembers, NeverSleepAgainstTheAnnotationsOfAServiceThatNothingLeadsTo) {
  PreviewCluster cluster;
  cluster.workload("a", "blue").labels = {{"app", "db"}};
  cluster.workload("a", "green").labels = {{"app", "db"}};
  kube::Service& db = cluster.selecting("a", "db");
  db.annotations = {{"busy.cpu", "1"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+"));
  EXPECT_THAT(cluster.problems(), testing::Contains(HasSubstr("a/blue LeftOut")));

  db.annotations = {{"scale", "false"}};
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+"));
  db.ports.clear();
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+"));
  EXPECT_THAT(cluster.problems(), IsEmpty());
}

TEST(EnvironmentMembers, AreNoneWhereAnotherInstallationGetsRequests) {
  PreviewCluster cluster;
  cluster.classes = {{.name = "other", .is_rouses = true}, {.name = "nginx"}};
  kube::Ingress& second = cluster.ingress("a", "j", {"g/"});
  second.class_name = "nginx";
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+"));
  second.class_name = "other";
  EXPECT_THAT(cluster.members(), IsEmpty());
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("two installations")));
  cluster.ingresses.pop_front();
  EXPECT_THAT(cluster.translate().services, IsEmpty());
  EXPECT_THAT(cluster.problems(), IsEmpty());

  cluster.ingresses.clear();
  cluster.services.front().intercepted = true;
  EXPECT_THAT(cluster.members(), IsEmpty());
  cluster.reload("", "advertise: 10.0.0.1");
  EXPECT_THAT(cluster.members(), ElementsAre("a/web:80+", "a/web:81+"));
  cluster.slice_holders.foreign = {"Service a/web"};
  EXPECT_THAT(cluster.members(), IsEmpty());
}

TEST(EnvironmentMembers, AreNoneIfASelectorHasTooManyCandidates) {
  PreviewCluster cluster;
  while (cluster.workloads.size() <= Workloads::most_candidates) {
    cluster.workload("a", std::to_string(cluster.workloads.size())).labels = {{"app", "web"}};
  }
  EXPECT_THAT(cluster.members(), IsEmpty());
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("over 256 workloads")));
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

  cluster.services.front().annotations = {{"scale.max", "4"}};
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.max, 4);
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, 9min);
}

TEST(EnvironmentSettings, ADozeIsReportedToHaveNoEffect) {
  PreviewCluster cluster("defaults: {doze: {pause: {post: /pause}, resume: {post: /resume}}}");
  EXPECT_THAT(cluster.problems(), IsEmpty());
  cluster.services.front().annotations = {{"doze.after", "1s"}};
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("NoEffect: a/web:80 does not doze")));
}

TEST(EnvironmentSettings, AFaultKeepsEveryMemberUp) {
  PreviewCluster cluster;
  cluster.namespaces.front().annotations.emplace("bussy.cpu", "1");
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, never);
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("Namespace a BadAnnotation")));
}

}  // namespace
}  // namespace rouse::config
