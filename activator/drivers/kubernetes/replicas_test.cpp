#include "activator/drivers/kubernetes/replicas.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace rouse::activator {
namespace {

TEST(ReplicaLister, AReprievedPodIsLeftOutUntilItsControllerCanNoLongerDeleteIt) {
  kube::Workload set{.name = "web"};
  const kube::Pod first{.name = "web-0", .uid = "a"};
  const kube::Pod second{.name = "web-1", .uid = "b"};
  const WorkloadView view{.name = {.resource = {.group = "apps", .plural = "statefulsets"}},
                          .workload = &set,
                          .pods = {&first, &second}};
  ReplicaLister lister;
  Instant now{24h};
  const auto listed_at = [&](unsigned size, Duration later) {
    set.replicas = size;
    ObservedScale scale{.size = size};
    lister.add(view, now += later, scale);
    EXPECT_EQ(lister.condemned().uids().size(), scale.stopping);
    EXPECT_EQ(scale.stopping, 2 - scale.replicas.size());
    return scale.replicas.size();
  };
  EXPECT_EQ(listed_at(2, 0s), 2);
  EXPECT_EQ(listed_at(1, 0s), 1);
  set.observed = false;
  EXPECT_EQ(listed_at(2, 1min), 1);
  EXPECT_EQ(listed_at(2, 1min), 1);
  set.observed = true;
  EXPECT_EQ(listed_at(2, 0s), 1);
  EXPECT_EQ(lister.condemned().review_at(), now + Condemned::watch_lag);
  EXPECT_EQ(listed_at(2, Condemned::watch_lag), 2);
}

TEST(ReplicaLister, CountsOnlyTheRestartsThatItHasSeen) {
  const kube::Workload set{.name = "web", .replicas = 1};
  kube::Pod pod{.name = "web-0",
                .uid = "a",
                .containers = {{.name = "app", .restarts = 7, .last_exit = {{137, "OOMKilled"}}}}};
  const WorkloadView view{.workload = &set, .pods = {&pod}};
  ReplicaLister lister;
  ObservedScale scale{.size = 1};
  lister.add(view, Instant{24h}, scale);
  EXPECT_EQ(scale.restarts, 0);
  ++pod.containers[0].restarts;
  lister.add(view, Instant{24h}, scale);
  lister.add(view, Instant{24h}, scale);
  EXPECT_EQ(scale.restarts, 1);
  EXPECT_EQ(scale.last_restart, "container app of pod web-0 exited with status 137 (OOMKilled)");
}

TEST(ReplicaLister, AnotherGroupsStatefulSetMaySkipOrdinals) {
  const kube::Workload set{.name = "web", .replicas = 1};
  const kube::Pod only{.name = "web-1", .uid = "a"};
  const WorkloadView view{
      .name = {.resource = {.group = "a.test", .plural = "statefulsets", .kind = "StatefulSet"}},
      .workload = &set,
      .pods = {&only}};
  ReplicaLister lister;
  ObservedScale scale{.size = 1};
  lister.add(view, Instant{24h}, scale);
  EXPECT_EQ(scale.stopping, 0);
  EXPECT_EQ(scale.replicas.at(0).ordinal, std::nullopt);
}

TEST(ReplicaLister, ARolloutIsAChangeOfTemplateThatWillEnd) {
  struct Case {
    const char* plural;
    const char* spec;
    const char* status;
    bool rolling_out;
  };
  constexpr const char* two_revisions = R"("currentRevision":"old","updateRevision":"new")";
  constexpr const char* half_updated = R"("replicas":2,"updatedReplicas":1)";
  const std::vector<Case> cases{
      {"deployments", "", half_updated, true},
      {"deployments", "", R"("replicas":2)", true},
      {"deployments", R"("paused":true)", half_updated, false},
      {"deployments", "", R"("conditions":[{"type":"Progressing","reason":"ReplicaSetUpdated"}])",
       true},
      {"deployments", "",
       R"("replicas":1,"updatedReplicas":1,)"
       R"("conditions":[{"type":"Progressing","reason":"NewReplicaSetAvailable"}])",
       false},
      {"statefulsets", "", two_revisions, true},
      {"statefulsets", "", R"("currentRevision":"old","updateRevision":"old")", true},
      {"statefulsets", R"("updateStrategy":{"type":"OnDelete"})", two_revisions, false},
      {"statefulsets", R"("updateStrategy":{"rollingUpdate":{"partition":1}})", two_revisions,
       false},
      {"widgets", "", R"("replicas":2)", false},
      {"widgets", "", half_updated, true},
      {"widgets", R"("updateStrategy":{"partition":"50%"})", two_revisions, false},
      {"rollouts", "", R"("currentPodHash":"new","stableRS":"old")", true},
      {"rollouts", "", R"("currentPodHash":"new","stableRS":"old","pauseConditions":[{}])", false}};
  const kube::Pod first{
      .name = "web-0", .labels = {{"controller-revision-hash", "old"}}, .uid = "a"};
  const kube::Pod second{
      .name = "web-1", .labels = {{"controller-revision-hash", "new"}}, .uid = "b"};
  for (const auto& [plural, spec, status, rolling_out] : cases) {
    const auto workload = kube::Workload::parse(kube::Json::parse(fmt::format(
        R"({{"metadata":{{"name":"web"}},"spec":{{{}}},"status":{{{}}}}})", spec, status)));
    for (const unsigned size : {0U, 2U}) {
      ObservedScale scale{.size = size};
      ReplicaLister().add({.name = {.resource = {.group = "apps", .plural = plural}},
                           .workload = &workload,
                           .pods = {&first, &second}},
                          Instant{}, scale);
      EXPECT_EQ(scale.rolling_out, rolling_out && size > 0) << plural << spec << status;
    }
  }
}

TEST(ReplicaLister, AStartLastsThroughInitContainersUntilThePodHasBeenReady) {
  const kube::Workload workload;
  kube::Pod pod{.uid = "a",
                .containers = {{.role = kube::Container::Role::init}, {}},
                .ready_changed = "2030-01-01T00:00:00Z"};
  ReplicaLister lister;
  const auto running_and_started = [&] {
    ObservedScale scale{.size = 1};
    lister.add({.workload = &workload, .pods = {&pod}}, Instant{}, scale);
    return std::pair(scale.replicas.at(0).running, scale.replicas.at(0).started);
  };
  EXPECT_EQ(running_and_started(), std::pair(false, false));
  pod.containers[0].running_since = "2030-01-01T00:00:01Z";
  pod.containers[0].last_exit = {.code = 1};
  EXPECT_EQ(running_and_started(), std::pair(true, false));
  pod.containers[1].running_since = "2030-01-01T00:00:02Z";
  EXPECT_EQ(running_and_started(), std::pair(true, false));
  pod.ready = true;
  EXPECT_EQ(running_and_started(), std::pair(true, true));
  pod.ready = false;
  EXPECT_EQ(running_and_started(), std::pair(true, true));
}

}  // namespace
}  // namespace rouse::activator
