#include "kube/objects.h"

#include <gmock/gmock.h>

#include "kube/values.h"

namespace rouse::kube {
namespace {

using Amounts = std::map<std::string, double>;

Amounts requests_in(const std::string& pod_spec) {
  return Workload::parse(Json::parse(R"({"spec":{"template":{"spec":)" + pod_spec + "}}}"))
      .requests;
}

TEST(Objects, AQuantityMayBeANumber) {
  EXPECT_EQ(requests_in(R"({"containers":[{"resources":{"limits":{"a.test/gpu":2,"cpu":0.5}}}]})"),
            (Amounts{{"a.test/gpu", 2}, {"cpu", 0.5}}));
}

TEST(Objects, APodsOwnRequestsReplaceItsContainers) {
  const std::string containers =
      R"({"containers":[{"resources":{"requests":{"cpu":"1","a.test/gpu":"1"}}}],)";
  EXPECT_EQ(requests_in(containers + R"("resources":{"requests":{"cpu":"3"}}})"),
            (Amounts{{"a.test/gpu", 1}, {"cpu", 3}}));
  EXPECT_EQ(requests_in(containers + R"("resources":{"limits":{"cpu":"3","memory":"1Ki"}}})"),
            (Amounts{{"a.test/gpu", 1}, {"cpu", 1}, {"memory", 1024}}));
}

TEST(Objects, ATimeMayBeInAnyZone) {
  EXPECT_EQ(parse_time("1970-01-01T02:00:05.75+02:00"), WallTime(5s));
  EXPECT_EQ(parse_time("1970-01-01T00:00:05Z"), WallTime(5s));
  for (const char* bad :
       {"", "2030-01-01T00:00:00", "2030-01-01T00:00:00Zx", "9999-01-01T00:00:00Z"}) {
    EXPECT_EQ(parse_time(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace rouse::kube
