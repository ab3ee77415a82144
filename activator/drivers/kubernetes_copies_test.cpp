#include "activator/drivers/kubernetes_copies.h"

#include <gtest/gtest.h>

namespace rouse::activator {
namespace {

TEST(Copies, AReprievedPodIsLeftOutUntilItsControllerCanNoLongerDeleteIt) {
  kube::Workload set{.name = "web"};
  const kube::Pod first{.name = "web-0", .uid = "a"};
  const kube::Pod second{.name = "web-1", .uid = "b"};
  const Target::View view{
      .has_selector = true,
      .workload = &set,
      .workload_resource = {.group = "apps", .version = "v1", .plural = "statefulsets"},
      .stoppable_pods = {&first, &second}};
  Condemned condemned;
  Instant now{24h};
  const auto listed_at = [&](unsigned size, Duration later) {
    set.replicas = size;
    Report report{.size = size, .instances = {{.copy = "a"}, {.copy = "b"}}};
    add_copies(view, now += later, condemned, report);
    EXPECT_EQ(report.instances.size(), report.copies.size());
    EXPECT_EQ(report.stopping, 2 - report.copies.size());
    return report.copies.size();
  };
  EXPECT_EQ(listed_at(2, 0s), 2);
  EXPECT_EQ(listed_at(1, 0s), 1);
  set.observed = false;
  EXPECT_EQ(listed_at(2, 1min), 1);
  EXPECT_EQ(listed_at(2, 1min), 1);
  set.observed = true;
  EXPECT_EQ(listed_at(2, 0s), 1);
  EXPECT_EQ(condemned.review_at(), now + Condemned::watch_lag);
  EXPECT_EQ(listed_at(2, Condemned::watch_lag), 2);
}

TEST(Copies, AnotherGroupsStatefulSetMaySkipOrdinals) {
  const kube::Workload set{.name = "web", .replicas = 1};
  const kube::Pod only{.name = "web-1", .uid = "a"};
  const Target::View view{
      .has_selector = true,
      .workload = &set,
      .workload_resource = {.group = "a.test", .plural = "statefulsets", .kind = "StatefulSet"},
      .stoppable_pods = {&only}};
  Condemned condemned;
  Report report{.size = 1, .instances = {{.copy = "a"}}};
  add_copies(view, Instant{24h}, condemned, report);
  EXPECT_EQ(report.instances.size(), 1);
  EXPECT_EQ(report.copies.at(0).ordinal, std::nullopt);
}

}  // namespace
}  // namespace rouse::activator
