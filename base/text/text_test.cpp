#include "base/text/text.h"

#include <gtest/gtest.h>

#include <cctype>
#include <cstdint>

namespace rouse {
namespace {

TEST(Text, ClassifiesEveryByteAsTheCLocaleDoes) {
  for (int byte = 0; byte < 256; ++byte) {
    const auto c = static_cast<char>(byte);
    EXPECT_EQ(to_lower(c), static_cast<char>(std::tolower(byte))) << byte;
    EXPECT_EQ(is_digit(c), std::isdigit(byte) != 0) << byte;
    EXPECT_EQ(is_alphanumeric(c), std::isalnum(byte) != 0) << byte;
  }
}

TEST(Text, IgnoresOnlyTheCaseOfAsciiLetters) {
  EXPECT_EQ(to_lower("Content-TYPE É"), "content-type É");
  EXPECT_TRUE(equal_ignoring_case("Keep-Alive", "keep-ALIVE"));
  EXPECT_FALSE(equal_ignoring_case("host", "hosts"));
  EXPECT_FALSE(equal_ignoring_case("[", "{"));
}

TEST(Text, TrimsBothEnds) {
  EXPECT_EQ(trim(" \t a b\r\n"), "a b");
  EXPECT_EQ(trim(" \r\n"), "");
  EXPECT_EQ(trim(""), "");
}

TEST(Text, TakesItemsOneByOne) {
  std::string_view list = "a,,bc";
  EXPECT_EQ(take_until(list, ','), "a");
  EXPECT_EQ(take_until(list, ','), "");
  EXPECT_EQ(take_until(list, ','), "bc");
  EXPECT_EQ(list, "");
  EXPECT_EQ(take_until(list, ','), "");
}

TEST(Text, ParsesOnlyWholeNumbersThatFit) {
  EXPECT_EQ(parse_number<uint16_t>("65535"), 65535);
  EXPECT_EQ(parse_number<int>("-7"), -7);
  EXPECT_EQ(parse_number<uint8_t>("fF", 16), 255);
  for (const char* text : {"", "65536", "-1", "+1", " 1", "1 ", "1x", "0x1", "1.0"}) {
    EXPECT_EQ(parse_number<uint16_t>(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace rouse
