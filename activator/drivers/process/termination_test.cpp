#include "activator/drivers/process/termination.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <csignal>
#include <random>

namespace rouse::activator {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr uint64_t only_sigterm = 1U << (SIGTERM - 1U);

// The supervisor is 1, and the command is 2.
TEST(Termination, GoesGenerationByGeneration) {
  Termination termination(2);
  std::vector<ProcessEntry> left{
      {.pid = 4, .parent = 3}, {.pid = 3, .parent = 2}, {.pid = 2, .parent = 1}};
  for (const pid_t next : {2, 3, 4}) {
    EXPECT_THAT(termination.due(left, false), ElementsAre(next));
    EXPECT_THAT(termination.due(left, false), IsEmpty());
    left.pop_back();
  }
}

TEST(Termination, AtHalfTimeReachesAllButTheCleanUp) {
  Termination termination(2);
  std::vector<ProcessEntry> left{
      {.pid = 2, .parent = 1}, {.pid = 3, .parent = 2}, {.pid = 4, .parent = 1}};
  EXPECT_THAT(termination.due(left, false), ElementsAre(2));
  left.push_back({.pid = 5, .parent = 2});
  EXPECT_THAT(termination.due(left, true), ElementsAre(3, 4));
}

TEST(Termination, DoesNotWaitForAParentThatIgnoresIt) {
  EXPECT_THAT(Termination(9).due({{.pid = 9, .parent = 1, .ignored_signals = only_sigterm},
                                  {.pid = 8, .parent = 9, .ignored_signals = only_sigterm},
                                  {.pid = 7, .parent = 8},
                                  {.pid = 6, .parent = 7}},
                                 false),
              ElementsAre(9, 8, 7));
}

TEST(Termination, WaitsForAParentThatIgnoresOnlyAnotherSignal) {
  EXPECT_THAT(Termination(2).due({{.pid = 2, .parent = 1, .ignored_signals = only_sigterm},
                                  {.pid = 3, .parent = 2}},
                                 false, SIGINT),
              ElementsAre(2));
}

TEST(Termination, DoesNotWaitForAShellThatSitsOutTheSignal) {
  const std::vector<ProcessEntry> left{{.pid = 2, .parent = 1, .name = "sh"},
                                       {.pid = 3, .parent = 2, .name = "sh"},
                                       {.pid = 4, .parent = 3}};
  EXPECT_THAT(Termination(2).due(left, false, SIGINT), ElementsAre(2, 3));
  EXPECT_THAT(Termination(2).due(left, false, SIGWINCH), ElementsAre(2, 3));
  EXPECT_THAT(Termination(2).due(left, false, SIGTERM), ElementsAre(2));
}

TEST(Termination, WaitsForAParentThatIgnoresOnlyASecondSignal) {
  Termination termination(2);
  std::vector<ProcessEntry> left{{.pid = 2, .parent = 1}, {.pid = 3, .parent = 2}};
  EXPECT_THAT(termination.due(left, false), ElementsAre(2));
  left.front().ignored_signals = only_sigterm;
  EXPECT_THAT(termination.due(left, false), IsEmpty());
}

TEST(TerminationProperty, EachGetsOneSignalAndNoneWhileItsParentLives) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::vector<ProcessEntry> left{{.pid = 2, .parent = 1}};
    for (pid_t pid = 3; pid < 12; ++pid) {
      left.push_back({.pid = pid, .parent = std::uniform_int_distribution(1, pid - 1)(random)});
    }
    Termination termination(2);
    std::vector<pid_t> dying;
    while (!left.empty()) {
      for (const pid_t pid : termination.due(left, false)) {
        const pid_t parent = std::ranges::find(left, pid, &ProcessEntry::pid)->parent;
        ASSERT_EQ(std::ranges::count(left, parent, &ProcessEntry::pid), 0);
        ASSERT_EQ(std::ranges::count(dying, pid), 0);
        dying.push_back(pid);
      }
      ASSERT_FALSE(dying.empty());
      std::ranges::shuffle(dying, random);
      left.erase(std::ranges::find(left, dying.back(), &ProcessEntry::pid));
      dying.pop_back();
    }
  }
}

}  // namespace
}  // namespace rouse::activator
