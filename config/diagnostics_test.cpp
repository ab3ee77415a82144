#include "config/diagnostics.h"

#include <gmock/gmock.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace rouse::config {
namespace {

TEST(Suggestion, NamesOnlyWhatIsClose) {
  const std::vector<std::string_view> names{
      "routes", "sleep", "db", "directory", "ready", "scale.min", "scale.retention"};
  for (const auto& [word, name] :
       std::vector<std::pair<const char*, std::string>>{{"route", "routes"},
                                                        {"SLEPE", "sleep"},
                                                        {"dbs", "db"},
                                                        {"dir", "directory"},
                                                        {"ready_timeout", "ready"},
                                                        {"retention", "scale.retention"},
                                                        {"scale.retension", "scale.retention"}}) {
    EXPECT_EQ(suggest(word, names), "; did you mean \"" + name + "\"?");
  }
  for (const char* word : {"auth", "logs", "dc", "", "scale.max", "factory"}) {
    EXPECT_EQ(suggest(word, names), "") << word;
  }
}

TEST(Suggestion, ListsAFewNames) {
  EXPECT_EQ(suggest("auth", std::vector<std::string_view>{"a", "b"}), "; the valid ones are a, b");
  EXPECT_EQ(suggest("auth", {}), "");
}

}  // namespace
}  // namespace rouse::config
