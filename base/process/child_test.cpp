#include "base/process/child.h"

#include <gmock/gmock.h>

#include <optional>
#include <system_error>

#include "base/testing/clock.h"

namespace rouse {
namespace {

Child::Result run_child(const Invocation& invocation) {
  Loop loop;
  Child::Result result;
  std::optional<Child> child;
  child.emplace(loop, invocation, [&](Child::Result ended) {
    result = std::move(ended);
    child.reset();
  });
  EXPECT_TRUE(run_until(loop, [&] { return !child; }));
  return result;
}

TEST(Child, ReportsBothStreamsAndTheStatus) {
  const auto result =
      run_child({.arguments = {"sh", "-c", "cat; echo $A; pwd >/dev/stderr; exit 3"},
                 .env = {{"A", "b=c"}},
                 .directory = "/proc"});
  EXPECT_EQ(result.output, "b=c\n");
  EXPECT_EQ(result.errors, "/proc\n");
  EXPECT_EQ(result.status.text(), "exited with status 3");
}

TEST(Child, NamesTheSignalThatKilledIt) {
  const auto result = run_child({.arguments = {"sh", "-c", "kill -TERM $$"}});
  EXPECT_FALSE(result.status.success());
  EXPECT_EQ(result.status.text(), "was killed by SIGTERM");
}

TEST(Child, DropsOutputPastTheLimit) {
  const auto result = run_child({.arguments = {"head", "-c", "3000000", "/dev/zero"}});
  EXPECT_TRUE(result.status.success());
  EXPECT_EQ(result.output.size(), Child::output_limit);
}

TEST(Child, NamesAMissingProgram) {
  EXPECT_THAT([] { run_child({.arguments = {"/no/such/program"}}); },
              testing::ThrowsMessage<std::system_error>(testing::HasSubstr("/no/such/program")));
}

TEST(Child, IsKilledAndReapedWhenDestroyed) {
  bool called = false;
  {
    Loop loop;  // Its destructor waits for the process.
    const Child child(loop, {.arguments = {"sleep", "1000"}}, [&](const auto&) { called = true; });
  }
  EXPECT_FALSE(called);
}

}  // namespace
}  // namespace rouse
