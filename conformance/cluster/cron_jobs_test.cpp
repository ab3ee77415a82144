// What the sleep and the wake of an environment do to its CronJobs.

#include <fmt/core.h>

#include <optional>
#include <string>

#include "conformance/cluster/workload_fixture.h"

namespace rouse::conformance {
namespace {

class ClusterCronJobs : public WorkloadTest {
 protected:
  // It is due on the 29th of February alone. `spec` has more members, in flow style.
  [[nodiscard]] std::string cron_job(const std::string& name, const std::string& spec = "") const {
    return fmt::format(R"(
---
apiVersion: batch/v1
kind: CronJob
metadata: {{name: {}}}
spec: {{schedule: '0 0 29 2 *', jobTemplate: {{spec: {{template: {{spec: {}}}}}}}, {}}})",
                       name, pod_spec({.pod = "restartPolicy: Never"}), spec);
  }

  [[nodiscard]] bool suspended_are(const std::string& names) const {
    return eventually([&] {
      return field("cronjobs", ".items[?(@.spec.suspend==true)].metadata.name") == names;
    });
  }

  void miss_runs(const std::string& name) const {
    kubectl({"patch", "cronjob", name, "--subresource=status", "--type=merge", "--patch",
             "status: {lastScheduleTime: '2019-01-01T00:00:00Z'}"});
  }
};

TEST_F(ClusterCronJobs, OnlyThoseThatRouseSuspendedAreResumedAndNoMissedRunStarts) {
  deploy();
  kubectl({"scale", "deployment/web", "--replicas=1"});
  kubectl({"create", "ingress", "web", "--class=" + namespace_name, "--default-backend=web:80"});
  apply(cron_job("applied") + cron_job("before", "suspend: true") + cron_job("by-hand") +
        cron_job("meanwhile") + cron_job("out") + cron_job("plain", "suspend: false"));
  kubectl({"annotate", "cronjob/out", "rouse/scale=false"});
  kubectl({"annotate", "namespace", namespace_name, "rouse/scale.retention=1s"});
  std::optional<Rouse> rouse(as_ingress());
  ASSERT_TRUE(comes_to("0"));
  ASSERT_TRUE(suspended_are("applied before by-hand meanwhile plain"));

  apply(cron_job("late") + cron_job("meanwhile", "suspend: true"));
  const Folder folder;
  folder.write("applied.yaml", cron_job("applied", "suspend: true"));
  kubectl({"apply", "--validate=false", "-f", folder.path() / "applied.yaml"});
  ASSERT_TRUE(suspended_are("applied before by-hand late meanwhile plain"));
  for (const char* name : {"by-hand", "late", "plain"}) {
    miss_runs(name);
  }

  // Kubernetes makes up for a missed run of one that its owner resumes, and that wakes the rest.
  rouse.emplace(as_ingress());
  kubectl({"patch", "cronjob/by-hand", "--patch", "spec: {suspend: false}"});
  ASSERT_TRUE(comes_to("1"));
  ASSERT_TRUE(suspended_are("applied before meanwhile"));
  EXPECT_TRUE(throughout(2s, [&] {
    return field("jobs", ".items[*].metadata.ownerReferences[0].name") == "by-hand" &&
           replicas() == "1";
  }));
  EXPECT_EQ(field("cronjobs", ".items[*].metadata.annotations.rouse/suspended"), "");
  // No field has stayed rouse's, so these meet no conflict.
  apply(cron_job("plain", "suspend: true") + cron_job("meanwhile", "suspend: false"));
}

}  // namespace
}  // namespace rouse::conformance
