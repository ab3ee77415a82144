#include "base/text/markup.h"

#include <gtest/gtest.h>

namespace rouse {
namespace {

TEST(Markup, CountsYamlMarksEverywhere) {
  constexpr std::string_view text = "a: [b, 'c-d'] # e?\n";
  EXPECT_FALSE(exceeds_yaml_marks(text, 8));
  EXPECT_TRUE(exceeds_yaml_marks(text, 7));
}

TEST(Markup, CountsJsonValuesOutsideStrings) {
  constexpr std::string_view text = R"({"a": [1, "\",[{", "\\", 2]})";
  EXPECT_FALSE(exceeds_json_values(text, 6));
  EXPECT_TRUE(exceeds_json_values(text, 5));
}

}  // namespace
}  // namespace rouse
