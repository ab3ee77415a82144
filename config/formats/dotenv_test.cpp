#include "config/formats/dotenv.h"

#include <gmock/gmock.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "config/formats/formats.h"

namespace rouse::config {
namespace {

// The value of A, given that SET is "x" and EMPTY is "". Or the error.
std::string dotenv_value(const std::string& text) {
  const std::map<std::string, std::string> known{{"SET", "x"}, {"EMPTY", ""}};
  const Dotenv parsed = parse_dotenv(text);
  if (parsed.error) {
    return std::to_string(parsed.error->line) + ": " + parsed.error->message;
  }
  EXPECT_EQ(parsed.variables.back().name, "A") << text;
  try {
    return interpolate(parsed.variables.back().value,
                       [&known](const std::string& name) {
                         return known.contains(name)
                                    ? std::optional<std::string_view>(known.at(name))
                                    : std::nullopt;
                       })
        .value;
  } catch (const format::BadValue& bad) {
    return bad.what();
  }
}

TEST(Dotenv, ReadsWhatComposeReads) {
  const std::map<std::string, std::string> cases{
      {"A=b c", "b c"},
      {"  export\tA = b  ", "b"},
      {"A: b", "b"},
      {"# B=1\n\nINHERITED\nA=", ""},
      {"A=b # note", "b"},
      {"A= # note", ""},
      {"A=b#c=d", "b#c=d"},
      {"A=#b", "#b"},
      {R"(A=it's "b"\n)", R"(it's "b"\n)"},
      {R"(A="b # c" # note)", "b # c"},
      {R"(A="\t\n\"\\\$SET\q\0101")", "\t\n\"\\$SET\\qA"},
      {R"(A='$SET $$ \n \' \\')", R"($SET $$ \n ' \\)"},
      {"\xEF\xBB\xBFZ=1\r\nA=\"b\r\n\r\n# c\"\r\n", "b\n\n# c"},
      {"Z=1\rA=b\r", "b"},
      {"A=$SET.${SET}y $$SET $ $1 $", "x.xy $SET $ $1 $"},
      {"A=a$NO.${NO}b", "a.b"},
      {"A=${NO-a}${EMPTY-b}${EMPTY:-c}${SET:-$NO}", "acx"},
      {"A=${NO+a}${EMPTY+b}${EMPTY:+c}${SET:+d}${SET:?}${EMPTY?}", "bdx"},
      {R"(A=${NO:-${NEITHER:-{"k":1}}}!)", R"({"k":1}!)"},
  };
  for (const auto& [text, value] : cases) {
    EXPECT_EQ(dotenv_value(text), value) << text;
  }
}

TEST(Dotenv, SaysWhatIsWrongWithoutQuotingIt) {
  std::string deep = "A=";
  for (int level = 0; level < 40; ++level) {
    deep.insert(2, "${hunter2:-").append("}");
  }
  const std::map<std::string, std::string> cases{
      {"Z='1\n2'\nhunter2 x=1", "3: expected NAME=VALUE"},
      {"A=-----BEGIN\nhunter2+/", "2: expected NAME=VALUE"},
      {"=hunter2", "1: expected NAME=VALUE"},
      {"\nA=\"hunter2\nB=1", "2: the value's quote is never closed"},
      {"A='it'hunter2'", "1: the value goes on after its closing quote"},
      {R"(A="hunter2\0000")", "1: the value has a NUL byte"},
      {"# \xE9\nA=hunter2\xE9", "2: the value is not UTF-8"},
      {"A=${NO:?hunter2}", "requires"},
      {"A=${hunter2", "never closed"},
      {"A=${hunter2/a}", "neither"},
      {deep, "over 32 deep"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT(dotenv_value(text), testing::HasSubstr(message)) << text;
    EXPECT_THAT(dotenv_value(text), testing::Not(testing::HasSubstr("hunter2")));
  }
}

}  // namespace
}  // namespace rouse::config
