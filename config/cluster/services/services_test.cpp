#include "config/cluster/services/services.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// An Ingress in `namespace_name`, whose Service is scaled and has these needs.
kube::Annotations& add_dependant(TestObjects& cluster, const std::string& needs,
                                 const std::string& namespace_name = "a") {
  cluster.ingress(namespace_name, "i", {namespace_name + "/"});
  cluster.workload(namespace_name);
  kube::Annotations& annotations = cluster.selecting(namespace_name).annotations;
  annotations = {{"scale.retention", "1m"}, {"needs", needs}};
  return annotations;
}

TEST(NeededWorkload, SleepsAfterItsDependantUnlessOthersMayCallIt) {
  TestObjects cluster;
  kube::Annotations& own = add_dependant(cluster, "[deploy/worker, statefulset/db, deploy/kept]");
  cluster.workload("a", "worker").annotations = {{"needs", "[deployment/helper]"}};
  cluster.workload("a", "helper");
  cluster.workload("a", "kept").annotations = {{"scale", "false"}};
  WorkloadOutline& db = cluster.workload("a", "db", "StatefulSet");
  cluster.selecting("a", "db");
  const auto scaled = [&cluster] {
    std::vector<std::string> names;
    for (const auto& each : cluster.translate().services) {
      if (each->scaled()) {
        names.push_back(each->name);
      }
    }
    return names;
  };
  EXPECT_THAT(cluster.settings_of("a/web:80").needs,
              ElementsAre("a/deployment/worker", "a/statefulset/db", "a/deployment/kept"));
  EXPECT_THAT(scaled(), ElementsAre("a/deployment/helper", "a/deployment/worker", "a/web:80"));
  EXPECT_TRUE(cluster.settings_of("a/deployment/worker").scale.wakes_to_last());
  EXPECT_THAT(cluster.problems(), IsEmpty());
  EXPECT_THAT(cluster.unused(), IsEmpty());

  own.erase("scale.retention");
  db.annotations = {{"scale.retention", "1h"}};
  EXPECT_THAT(scaled(), ElementsAre("a/statefulset/db"));
}

TEST(NeededWorkload, ThatCannotBeMetIsLeftOut) {
  TestObjects cluster;
  add_dependant(
      cluster,
      "[deploy/gone, deploy/web, deploy/worker, b/db, rollouts.argoproj.io/x, sts/worker]");
  cluster.workload("a", "worker").annotations = {{"needs", "[deploy/web]"}};
  EXPECT_THAT(cluster.problems(),
              testing::UnorderedElementsAre(HasSubstr("\"deploy/gone\" does not exist"),
                                            HasSubstr("\"sts/worker\" does not exist"),
                                            HasSubstr("in another namespace"),
                                            HasSubstr("must be named by its Service"),
                                            HasSubstr("cycle: \"a/deployment/web\" leads back"),
                                            HasSubstr("leads back to this Service's workload")));
}

TEST(NeededWorkload, IsAServiceWhereTheNamespaceIsNamedLikeAKind) {
  TestObjects cluster;
  add_dependant(cluster, "[deploy/db, deployment/db]", "deploy");
  cluster.service("deploy", "db");
  cluster.workload("deploy", "db");
  EXPECT_THAT(cluster.settings_of("deploy/web:80").needs,
              ElementsAre("deploy/db:80", "deploy/deployment/db"));
}

TEST(ScaleSwitches, FalseAnywhereOverrulesTheWishToSleep) {
  TestObjects cluster;
  kube::Annotations& of_ingress = cluster.ingress("a", "i", {"h/"}).annotations;
  kube::Annotations& of_service = cluster.selecting("a").annotations;
  kube::Annotations& of_workload = cluster.workload("a").annotations;
  for (kube::Annotations* asking : {&of_ingress, &of_service}) {
    for (kube::Annotations* refusing : {&of_ingress, &of_service, &of_workload}) {
      of_ingress = of_service = of_workload = {};
      *asking = {{"scale", "true"}, {"scale.retention", "1m"}};
      EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, 1min);
      EXPECT_TRUE(cluster.settings_of("a/web:80").scaled());
      (*refusing)["scale"] = "false";
      EXPECT_FALSE(cluster.settings_of("a/web:80").scaled());
      EXPECT_EQ(cluster.problems().size(), refusing == &of_workload ? 1 : 0);
    }
  }
}

TEST(ScaleSwitches, RouseNeverPutsRouseToSleep) {
  TestObjects cluster;
  add_dependant(cluster, "[deploy/other]", "b");
  cluster.workload("b", "other");
  for (WorkloadOutline& each : cluster.workloads) {
    each.labels.emplace("app.kubernetes.io/name", "rouse");
  }
  EXPECT_FALSE(cluster.settings_of("b/web:80").scaled());
  EXPECT_FALSE(cluster.settings_of("b/deployment/other").scaled());
  EXPECT_THAT(cluster.problems(), testing::Contains(HasSubstr("rouse itself runs in")));
}

TEST(TwoInstallations, WakeAServiceThatBothServeAndNeverShrinkIt) {
  TestObjects cluster;
  add_dependant(cluster, "[]");
  cluster.classes = {{.name = "other", .is_default = true, .is_rouses = true}};
  EXPECT_EQ(cluster.settings_of("a/web:80").scale.retention, 1min);
  cluster.ingress("a", "j", {"g/"}).class_name = "";
  const Service service = cluster.settings_of("a/web:80");
  EXPECT_TRUE(service.scaled());
  EXPECT_EQ(service.scale.retention, never);
  EXPECT_THAT(cluster.problems(), ElementsAre(HasSubstr("another installation")));
}

TEST(TenantsPool, MustBeOpenToItsNamespaceAndCannotBeLeft) {
  TestObjects cluster(
      "pools: {all: {capacity: {cpu: 1}}, gpus: {capacity: {cpu: 1}, namespaces: [a, 'pr-*']}}\n"
      "defaults: {pool: all}");
  for (const char* name : {"a", "ab", "pr-1"}) {
    add_dependant(cluster, "[]", name).emplace("pool", "gpus");
  }
  add_dependant(cluster, "[]", "pr-2").emplace("pool", "null");
  add_dependant(cluster, "[]", "pr-3").emplace("resources.cpu", "0");
  std::vector<std::string> pools;
  for (const auto& each : cluster.translate().services) {
    pools.push_back(each->pool.value_or(""));
    EXPECT_THAT(each->resources, IsEmpty());
  }
  EXPECT_THAT(pools, ElementsAre("gpus", "all", "gpus", "all", "all"));
  EXPECT_THAT(cluster.problems(),
              ElementsAre(HasSubstr("no pool \"gpus\" is open"), HasSubstr("out of its pool"),
                          HasSubstr("a pool counts what the pods request")));
}

}  // namespace
}  // namespace rouse::config
