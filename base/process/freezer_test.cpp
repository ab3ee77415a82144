#include "base/process/freezer.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "base/files/file.h"
#include "base/process/child.h"
#include "base/process/page_out.h"
#include "base/testing/clock.h"
#include "base/testing/folder.h"

namespace rouse {
namespace {

class FreezerTest : public testing::Test {
 protected:
  void TearDown() override {
    ASSERT_NE(ancestor, 0);
    freeze();
    for (const ProcessEntry& process : read_descendants(ancestor)) {
      ::kill(process.pid, SIGKILL);
    }
  }

  // The script runs below `ancestor`, and makes the file "ready".
  void start(const std::string& script) {
    child.emplace(loop,
                  Invocation{.arguments = {"sh", "-c", R"(echo $$ > top; bash -c "$0"; :)", script},
                             .directory = folder.path()},
                  [](const Child::Result& /*result*/) {});
    ASSERT_TRUE(run_until(loop, [this] { return has("ready"); }));
    ancestor = pid_in("top");
  }

  void freeze() {
    bool ended = false;
    const Freezer freezer(loop, ancestor, frozen, [&](const std::optional<std::string>& cause) {
      EXPECT_EQ(cause, std::nullopt);
      ended = true;
    });
    ASSERT_TRUE(run_until(loop, [&] { return ended; }));
  }

  [[nodiscard]] bool has(const std::string& file) const { return exists(folder.path() / file); }
  [[nodiscard]] pid_t pid_in(const std::string& file) const {
    return std::stoi(read_file(folder.path() / file));
  }

  static char state_of(pid_t process) try {
    const std::string stat = read_file(fmt::format("/proc/{}/stat", process));
    return stat.at(stat.rfind(") ") + 2);
  } catch (const std::system_error&) {
    return 'X';
  }

  // One letter for each descendant.
  [[nodiscard]] std::string states() const {
    std::string letters;
    for (const ProcessEntry& process : read_descendants(ancestor)) {
      letters += state_of(process.pid);
    }
    return letters;
  }

  Loop loop;
  TestFolder folder;
  std::optional<Child> child;
  pid_t ancestor = 0;
  std::vector<pid_t> frozen;
};

TEST_F(FreezerTest, CatchesATreeThatKeepsForkingAndLeavingItsSession) {
  start(R"(
    spin() { while :; do setsid --wait sh -c 'env true; :'; done; }
    spin & (spin & wait) & : > ready; wait)");
  for (int round = 0; round < 10; ++round) {
    freeze();
    EXPECT_THAT(states(), testing::MatchesRegex("[TZ]{4,}"));
    thaw(std::exchange(frozen, {}));
    EXPECT_THAT(states(), testing::Not(testing::HasSubstr("T")));
  }
}

TEST_F(FreezerTest, LeavesStoppedWhatWasStoppedBefore) {
  start("sleep 1000 & echo $! > job; kill -STOP $!; : > ready; sleep 1000; :");
  const pid_t job = pid_in("job");
  ASSERT_TRUE(run_until(loop, [&] { return state_of(job) == 'T'; }));
  freeze();
  thaw(std::exchange(frozen, {}));
  EXPECT_EQ(state_of(job), 'T');
  EXPECT_EQ(std::ranges::count(states(), 'T'), 1);
}

// With job control, a shell goes on to its next command when a job stops.
TEST_F(FreezerTest, AShellDoesNotSeeItsJobStop) {
  start(R"(set -m; sh -c 'echo $$ > job; : > ready; exec sleep 1000'
           echo $? > unfinished; mv unfinished status; sleep 1000)");
  for (int round = 0; round < 20; ++round) {
    freeze();
    thaw(std::exchange(frozen, {}));
  }
  ::kill(pid_in("job"), SIGTERM);
  ASSERT_TRUE(run_until(loop, [this] { return has("status"); }));
  EXPECT_EQ(pid_in("status"), 128 + SIGTERM);
}

// What it may do depends on the machine.
TEST_F(FreezerTest, PagesOutOrSaysWhyNot) {
  start("printf -v text %8000000s; : > ready; sleep 1000; :");
  freeze();
  std::optional<PageOut::Result> result;
  const PageOut page_out(loop, ancestor, [&](const PageOut::Result& ended) { result = ended; });
  ASSERT_TRUE(run_until(loop, [&] { return result.has_value(); }));
  struct sysinfo machine{};
  ::sysinfo(&machine);
  if (machine.totalswap == 0) {
    EXPECT_EQ(result->obstacle, "the machine has no swap");
    EXPECT_EQ(result->in_swap, 0U);
  } else if (result->obstacle.empty()) {
    EXPECT_GT(result->in_swap, 4'000'000U);
  } else {
    EXPECT_THAT(result->obstacle, testing::ContainsRegex("CAP_SYS_NICE|swap"));
  }
}

}  // namespace
}  // namespace rouse
