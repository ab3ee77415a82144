#include "activator/drivers/kubernetes/jobs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "kube/cluster.h"
#include "kube/testing.h"

namespace rouse::activator {
namespace {

class KubernetesJobsTest : public testing::Test, protected kube::ScriptedApi {
 protected:
  using Wish = JobControl::Wish;
  static constexpr std::string_view mark = R"("rouse/suspended":"{\"version\":1}")";
  static constexpr std::string_view left_out = R"("rouse/scale":"False")";

  KubernetesJobsTest() {
    handle = [this](const Exchange& exchange) {
      const std::string path = exchange.target.substr(0, exchange.target.find('?'));
      const std::string plural = path.substr(path.rfind('/') + 1);
      if (exchange.method == "PATCH") {
        return false;
      }
      if (!objects.contains(plural)) {
        exchange.reply(plural == "events" ? 201 : 403, "{}");
      } else if (exchange.target.find("watch=true") != std::string::npos) {
        exchange.begin_stream();
        watches.insert_or_assign(plural, exchange);
      } else {
        exchange.reply(200, list("1", objects[plural]));
      }
      return true;
    };
  }

  static std::string cron_job(std::string_view name, int version = 1, bool suspended = false,
                              std::string_view annotations = "") {
    return fmt::format(R"({{"metadata":{{"name":"{0}","namespace":"shop","uid":"{0}",)"
                       R"("resourceVersion":"{1}","annotations":{{{3}}}}},)"
                       R"("spec":{{"suspend":{2}}}}})",
                       name, version, suspended, annotations);
  }
  static std::string job_of(std::string_view owner, std::string_view annotations = "") {
    return fmt::format(R"({{"metadata":{{"name":"{0}-1","resourceVersion":"9",)"
                       R"("annotations":{{{1}}},)"
                       R"("ownerReferences":[{{"kind":"CronJob","name":"{0}"}}]}}}})",
                       owner, annotations);
  }

  const ObservedJobs& open() {
    control = open_jobs(cluster, clock, "shop");
    wait_until([this] { return control->observed().synced && watches.size() == objects.size(); });
    return control->observed();
  }
  void emit(const std::string& plural, std::string_view object) {
    watches.at(plural).chunk(event("MODIFIED", object));
  }
  Exchange next_write(std::string_view target) {
    Exchange write = next();
    EXPECT_EQ(write.target.substr(0, write.target.find('?')),
              fmt::format("/apis/batch/v1/namespaces/shop/cronjobs/{}", target));
    return write;
  }
  void accept(std::string_view target, const std::string& result) {
    next_write(target).reply(200, result);
    emit("cronjobs", result);
  }
  // However long it waits.
  void settle() {
    wait_until([this] {
      clock.advance(1s);
      return control->observed().settled;
    });
  }

  std::map<std::string, std::string> objects{{"jobs", ""}, {"cronjobs", ""}};
  std::map<std::string, Exchange> watches;
  FakeClock clock;
  kube::Cluster cluster{loop, http, {.server = server.url()}, kube::Watches::Scope::each_namespace};
  std::unique_ptr<JobControl> control;
};

TEST_F(KubernetesJobsTest, ASuspensionWaitsForAJobThatWasStarting) {
  objects["cronjobs"] =
      cron_job("a") + ',' + cron_job("off", 1, true) + ',' + cron_job("out", 1, false, left_out);
  objects["cronjobs"] += ',' + cron_job("typo", 1, false, R"("rouse/scale":"flase")");
  objects["jobs"] = job_of("out") + ',' + job_of("lone", left_out);
  const ObservedJobs& observed = open();
  EXPECT_EQ(observed, ObservedJobs{.synced = true});

  control->wish(Wish::suspended);
  EXPECT_FALSE(observed.settled);
  accept("a", cron_job("a", 2, true, mark));
  wait_until([&] { return !observed.suspended.empty(); });
  clock.advance(1s);
  EXPECT_FALSE(observed.settled);
  emit("jobs", job_of("a"));
  wait_until([&] { return !observed.running.empty(); });

  emit("cronjobs", cron_job("new", 3));
  accept("new", cron_job("new", 4, true, mark));
  settle();
  EXPECT_THAT(observed.running, testing::ElementsAre("a-1"));
  EXPECT_THAT(observed.suspended, testing::ElementsAre("a", "new"));
  EXPECT_THAT(requests, testing::IsEmpty());
  EXPECT_FALSE(clock.has_timers());
}

TEST_F(KubernetesJobsTest, AResumeSkipsMissedRunsFirstAndStartsOverAfterAConflict) {
  objects["cronjobs"] = cron_job("a", 1, true, mark) + ',' + cron_job("off", 1, true);
  const ObservedJobs& observed = open();
  control->wish(Wish::resumed);
  next_write("a/status").reply(200, cron_job("a", 2, true, mark));
  const Exchange release = next_write("a");
  EXPECT_THAT(release.body, testing::HasSubstr(R"("resourceVersion":"2")"));
  release.reply(409, "{}");
  wait_until([&] {
    clock.advance(1s);
    return !requests.empty();
  });
  EXPECT_FALSE(observed.settled);
  next_write("a/status").reply(403, "{}");
  accept("a", cron_job("a", 3));
  settle();
  EXPECT_EQ(observed, ObservedJobs{.synced = true});
}

TEST_F(KubernetesJobsTest, AResumeWaitsForASuspensionThatTheWatchHasYetToShow) {
  objects["cronjobs"] = cron_job("a");
  const ObservedJobs& observed = open();
  control->wish(Wish::suspended);
  control->wish(Wish::resumed);
  next_write("a").reply(200, cron_job("a", 2, true, mark));
  wait_until([this] { return server.exchanges().back().method == "POST"; });  // Its Event.
  EXPECT_FALSE(observed.settled);
  emit("cronjobs", cron_job("a", 2, true, mark));
  next_write("a/status");
}

TEST_F(KubernetesJobsTest, NeitherAnOwnersResumeNorARefusalIsFought) {
  objects["cronjobs"] = cron_job("a", 1, false, mark);
  const ObservedJobs& observed = open();
  control->wish(Wish::suspended);
  EXPECT_TRUE(observed.settled);
  EXPECT_EQ(observed.obstacle, "someone else has resumed CronJob a");

  emit("cronjobs", cron_job("b", 2));
  next_write("b").reply(403, R"({"message":"frozen"})");
  wait_until([&] { return observed.settled; });
  EXPECT_THAT(observed.obstacle, testing::MatchesRegex("CronJob b cannot be suspended: .*frozen"));
  EXPECT_THAT(requests, testing::IsEmpty());
}

TEST_F(KubernetesJobsTest, JobsThatMayNotBeListedCountAsUnknown) {
  objects.clear();
  const ObservedJobs& observed = open();
  control->wish(Wish::suspended);
  EXPECT_TRUE(observed.settled && observed.stale);
  EXPECT_THAT(observed.obstacle, testing::HasSubstr("list jobs"));
}

}  // namespace
}  // namespace rouse::activator
