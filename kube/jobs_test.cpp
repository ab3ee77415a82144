#include "kube/jobs.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <string_view>

namespace rouse::kube {
namespace {

TEST(Jobs, RunUntilTheyEndOrArePaused) {
  const auto runs = [](const char* text) { return Job::parse(Json::parse(text)).running; };
  EXPECT_TRUE(runs(R"({"spec":{"suspend":false}})"));
  // Its pods are still being stopped.
  EXPECT_TRUE(runs(R"({"status":{"conditions":[{"type":"FailureTarget","status":"True"}]}})"));
  for (const char* text : {R"({"status":{"conditions":[{"type":"Complete","status":"True"}]}})",
                           R"({"status":{"conditions":[{"type":"Failed","status":"True"}]}})",
                           R"({"spec":{"suspend":true}})", R"({"spec":{"parallelism":0}})",
                           R"({"metadata":{"deletionTimestamp":"2030-01-01T00:00:00Z"}})"}) {
    EXPECT_FALSE(runs(text)) << text;
  }
}

// The marks are literal copies of what rouse stores, and every later release must read them.
TEST(CronJobs, AreResumedOnlyIfRouseAloneHasSuspendedThem) {
  using enum CronJob::State;
  const std::string mark = R"("rouse/suspended":"{\"version\":1}")";
  const std::string applied_mark = R"("rouse/suspended":"{\"version\":1,\"applied\":true}")";
  const std::string applied =
      R"(,"kubectl.kubernetes.io/last-applied-configuration":"{\"spec\":{\"suspend\":true}}")";
  const std::string both = R"("fieldsV1":{"f:metadata":{"f:annotations":{"f:rouse/suspended":{}}},)"
                           R"("f:spec":{"f:suspend":{}}}})";
  const std::string by_rouse = R"({"manager":"rouse","operation":"Apply",)" + both;
  const std::string by_copy = R"({"manager":"kubectl-create","operation":"Update",)" + both;
  const std::string by_flux = R"(,{"manager":"flux","fieldsV1":{"f:spec":{"f:suspend":{}}}})";
  struct Case {
    std::string annotations;
    std::string managers;
    CronJob::State state;
    std::string_view release;  // "apply", or what the merge patch has beside the metadata.
  };
  const std::array<Case, 6> cases{{
      {mark, by_rouse, suspended_by_rouse, "apply"},
      {mark, by_rouse + by_flux, suspended_by_owner, "apply"},
      {mark + applied, by_rouse, suspended_by_owner, ""},
      {applied_mark + applied, by_rouse, suspended_by_rouse, "apply"},
      {mark, by_copy, suspended_by_rouse, R"(,"spec":{"suspend":false})"},
      {R"("rouse/suspended":"yes")", "", suspended_by_owner, ""},
  }};
  for (const Case& each : cases) {
    SCOPED_TRACE(each.annotations + each.managers);
    const CronJob cron_job = CronJob::parse(
        Json::parse(fmt::format(R"({{"metadata":{{"name":"n","uid":"u","resourceVersion":"7",)"
                                R"("annotations":{{{}}},"managedFields":[{}]}},)"
                                R"("spec":{{"suspend":true}}}})",
                                each.annotations, each.managers)));
    EXPECT_EQ(cron_job.state, each.state);
    EXPECT_EQ(cron_job.release().body,
              each.release == "apply"
                  ? R"({"apiVersion":"batch/v1","kind":"CronJob",)"
                    R"("metadata":{"name":"n","resourceVersion":"7","uid":"u"}})"
                  : fmt::format(R"({{"metadata":{{"annotations":{{"rouse/suspended":null}},)"
                                R"("resourceVersion":"7"}}{}}})",
                                each.release));
  }
  EXPECT_THAT(CronJob{}.suspend().body, testing::HasSubstr(mark));
  EXPECT_THAT(CronJob{.applied_suspended = true}.suspend().body, testing::HasSubstr(applied_mark));
}

}  // namespace
}  // namespace rouse::kube
