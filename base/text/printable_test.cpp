#include "base/text/printable.h"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <random>

#include "base/log/log.h"

namespace rouse {
namespace {

TEST(Printable, KeepsTextAndEscapesControlsAndStrayBytes) {
  EXPECT_EQ(printable("é 日本 \U0001F600 \u00a0"), "é 日本 \U0001F600 \u00a0");
  EXPECT_EQ(printable("a\t\r\n\x1b\x7f"), R"(a\x09\x0d\x0a\x1b\x7f)");
  EXPECT_EQ(printable("a\t\n", true), "a\t\\x0a");
  EXPECT_EQ(printable("\xc2\x9b \xe2\x80\xa8"), R"(\xc2\x9b \xe2\x80\xa8)");
  // A bare CSI, an overlong ESC, a surrogate, and a character that was cut short.
  EXPECT_EQ(printable("\x9b \xc0\x9b \xed\xa0\x80 \xe6\x97"),
            R"(\x9b \xc0\x9b \xed\xa0\x80 \xe6\x97)");
}

TEST(Printable, GivesUtf8WithoutControlsWhateverTheBytes) {
  std::mt19937 random(6);
  constexpr std::string_view pieces = "a\n\x1b\x7f\x80\x85\x9b\xa8\xc0\xc2\xe2\xed\xf0\xf4\xff";
  for (int round = 0; round < 2000; ++round) {
    std::string text(random() % 8, ' ');
    for (char& c : text) {
      c = pieces.at(random() % pieces.size());
    }
    for (const std::string& safe : {printable(text), json_string(text)}) {
      ASSERT_NO_THROW(nlohmann::json(safe).dump());
      for (const char* control : {"\n", "\x1b", "\x7f", "\xc2\x85", "\xc2\x9b", "\xe2\x80\xa8"}) {
        ASSERT_EQ(safe.find(control), std::string::npos) << safe;
      }
    }
  }
}

TEST(Printable, LeavesAJsonStringItsMeaning) {
  const std::string text = "é\x7f\xc2\x9b\n";
  EXPECT_EQ(json_string(text), "\"é\\u007f\\u009b\\n\"");
  EXPECT_EQ(nlohmann::json::parse(json_string(text)), text);
}

}  // namespace
}  // namespace rouse
