#include "app/cli/completion.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>
#include <vector>

namespace rouse::app {
namespace {

TEST(Completion, OffersWhatMayComeNext) {
  const auto list = [](const RemoteCommand& command) {
    return std::vector<ServiceView>{
        {.name = command.admin.value_or("shop/web:80"), .namespace_name = "shop", .state = "awake"},
        {.name = "s$(reboot)", .environment = "pr-1"}};
  };
  const std::vector<std::pair<std::vector<std::string>, const char*>> cases{
      {{"up"}, "upgrade\tHave the binary now on disk take over, and stop nothing\n"},
      {{"--v"}, "--version\n"},
      {{"nonsense", ""}, ""},
      {{"why", ""}, "pr-1\tenvironment\nshop/web:80\tawake\n"},
      {{"why", "--admin", "there", "t"}, "there\tawake\n"},
      {{"why", "--admin=there", "t"}, "there\tawake\n"},
      {{"why", "--admin", ""}, ""},
      {{"why", "web", "s"}, ""},
      {{"status", "web", "-w", "s"}, "shop/web:80\tawake\n"},
      {{"status", "-n", ""}, "shop\n"},
      {{"status", "--state=a"}, "--state=asleep\n--state=awake\n"},
      {{"logs", "web", "--f"}, "--follow\tGo on with each new line\n"},
      {{"completion", ""}, "bash\nfish\nzsh\n"},
      {{"check", "-c", ""}, ":files\n"},
      {{"run", "--", "serve", "--p"}, ":files\n"},
  };
  for (const auto& [words, lines] : cases) {
    EXPECT_EQ(completions_of(words, list), lines) << testing::PrintToString(words);
  }
}

}  // namespace
}  // namespace rouse::app
