#include "config/cluster/unused.h"

#include <gmock/gmock.h>

#include "config/testing/ingress.h"

namespace rouse::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

TEST(UnusedAnnotations, AreFoundOnEveryKind) {
  const kube::Annotations to_sleep{{"scale.retention", "1m"}};
  TestObjects cluster;
  cluster.ingress("a", "i", {"h/"});
  cluster.service("a").annotations = to_sleep;
  cluster.service("a", "annotated").annotations = {{"intercept", "true"}};
  cluster.intercepted("a", "keyed");
  cluster.service("a", "labelled").labels = {{"rouse/intercept", "true"}};
  cluster.service("a", "stray").annotations = to_sleep;
  cluster.workload("a").annotations = to_sleep;
  cluster.workload("a", "x", "StatefulSet").labels.emplace("rouse/intercept", "true");
  cluster.annotate("b", {{"retention", "1m"}});
  cluster.annotate("c", to_sleep);
  cluster.workload("c", "kept", "CronJob").annotations = {{"scale", "false"}};
  cluster.workload("c", "stray", "CronJob").annotations = to_sleep;
  EXPECT_THAT(cluster.unused(),
              ElementsAre(HasSubstr("CronJob c/stray NoEffect: rouse/scale.retention"),
                          HasSubstr("on this Deployment; put it on the Service"),
                          HasSubstr("Namespace b NoEffect: rouse/retention"),
                          HasSubstr("put it into spec.selector"), HasSubstr("no cluster.advertise"),
                          HasSubstr("put it into spec.selector"), HasSubstr("nothing needs it"),
                          HasSubstr("as a label of the pods")));
}

TEST(UnusedAnnotations, MayBeForAnotherInstallation) {
  TestObjects cluster;
  cluster.service("a").annotations = {{"scale.retention", "1m"}};
  cluster.ingress("a", "i", {"h/"}).class_name = "other";
  EXPECT_THAT(cluster.unused(), IsEmpty());
  cluster.classes.push_back({.name = "other"});
  EXPECT_THAT(cluster.unused(), ElementsAre(HasSubstr("no Ingress of rouse's class")));
  cluster.classes.back().is_rouses = true;
  cluster.intercepted("b");
  EXPECT_THAT(cluster.unused(), IsEmpty());
}

}  // namespace
}  // namespace rouse::config
