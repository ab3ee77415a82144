#include "proxy/models/scanner.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <initializer_list>
#include <random>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace rouse::proxy {
namespace {

using namespace std::string_literals;

constexpr std::string_view scanned_form_type = "multipart/form-data; boundary=b";

// The body with its model rewritten to `x"y` and that model in front, or else the outcome.
std::string scan_in_pieces(std::string_view type, std::string_view body, size_t piece_size) {
  ModelScanner scanner(type);
  for (size_t at = 0; at < body.size(); at += piece_size) {
    scanner.scan(std::string(body.substr(at, piece_size)));
  }
  switch (scanner.finish()) {
    case ModelScanner::Outcome::missing:
      return "missing";
    case ModelScanner::Outcome::too_long:
      return "too long";
    case ModelScanner::Outcome::ambiguous:
      return "ambiguous";
    case ModelScanner::Outcome::malformed:
      return std::string(scanner.fault());
    case ModelScanner::Outcome::named:
      break;
  }
  std::string rewritten(body);
  for (const auto& [offset, size] : std::views::reverse(scanner.values())) {
    rewritten.replace(offset, size, scanner.encode("x\"y"));
  }
  return fmt::format("{} | {}", scanner.name(), rewritten);
}

std::string scan_and_rewrite(std::string_view body, std::string_view type = "application/json") {
  std::string whole = scan_in_pieces(type, body, body.size());
  for (const size_t piece_size : {1U, 2U, 3U, 7U}) {
    EXPECT_EQ(scan_in_pieces(type, body, piece_size), whole) << "in pieces of " << piece_size;
  }
  return whole;
}

std::string scanned_model(std::string_view body, std::string_view type = "application/json") {
  const std::string result = scan_and_rewrite(body, type);
  return result.substr(0, result.find(" | "));
}

void expect_scanned_models(std::string_view type,
                           std::initializer_list<std::pair<std::string, std::string>> cases) {
  for (const auto& [body, expected] : cases) {
    EXPECT_EQ(scanned_model(body, type), expected) << body;
  }
}

std::string form_field(std::string_view parameters, std::string_view content) {
  return fmt::format("--b\r\nContent-Disposition: form-data; {}\r\n\r\n{}\r\n", parameters,
                     content);
}

TEST(ModelScanner, FindsOnlyTheTopLevelModelOfJson) {
  expect_scanned_models(
      "", {
              {R"({"m":[{"model":"x"}],"o":{"model":"x"},"s":"model","model":"a"})", "a"},
              {R"({"s":"\",\"model\":\"x","t":"\\","model":"a"})", "a"},
              {"\xEF\xBB\xBF\r\n{ \"model\"\t:\r\n\"a\" }\r\n", "a"},
              {R"({"\u006dode\u006C":"org\/\u00e9\ud83e\udd99"})", "org/é🦙"},
              {R"({"model":"a","t":NaN,"u":-1.5e+3,"v":[],"w":{}})", "a"},
              {R"({"models":"a","mode":"a","":"a","\\u006dodel":"a"})", "missing"},
              {R"({"Model":"a"})", "missing"},
              {R"({"model":""})", "missing"},
              {R"({"model":["a"]})", "missing"},
              {R"(["model","a"])", "missing"},
              {"", "missing"},
          });
}

TEST(ModelScanner, RefusesJsonThatBackendsWouldReadAsDifferentModels) {
  for (const char* second : {R"("model":"b")", R"("model":null)", R"("MODEL":"b")",
                             R"("\u004dodel":"b")", R"("model\u0000x":"b")"}) {
    EXPECT_EQ(scanned_model(fmt::format(R"({{"model":"a",{}}})", second)), "ambiguous") << second;
    EXPECT_EQ(scanned_model(fmt::format(R"({{{},"model":"a"}})", second)), "ambiguous") << second;
  }
  EXPECT_FALSE(ModelScanner("").scan(R"({"model":"a","model":"b")"));
}

TEST(ModelScanner, SaysWhyJsonIsMalformed) {
  for (const char* body : {R"({"model":"a"}{"model":"b"})", R"({"model":"a",})", "{'model':'a'}",
                           R"({"model":"a",/*"*/"model":"b"})", R"({"model":"a","m":[}})",
                           R"({"model" "a"})", "model=a", "\xEF\xBB{}"}) {
    EXPECT_EQ(scanned_model(body), "it is not valid JSON") << body;
  }
  expect_scanned_models("", {
                                {R"({"model":"a")", "its JSON is incomplete"},
                                {R"({"model":"\ud83e"})", "its `model` is not a valid JSON string"},
                                {"{\"model\":\"\xE9\"}", "its `model` is not UTF-8"},
                                {"\xFF\xFE{\0}\0"s, "it is not JSON in UTF-8"},
                                {"{\0}\0"s, "it is not JSON in UTF-8"},
                            });
}

TEST(ModelScanner, ReadsTheContentType) {
  const std::string json = R"({"model":"a"})";
  EXPECT_EQ(scanned_model(json, "application/x-www-form-urlencoded"), "a");
  EXPECT_EQ(scanned_model(json, "application/json;Charset=\"UTF-8\";"), "a");
  EXPECT_EQ(scanned_model(json, "application/json; charset=utf-7"), "its charset is not UTF-8");

  const std::string form = form_field("name=model", "a") + "--b--";
  EXPECT_EQ(scanned_model(form, R"(Multipart/Form-Data; x="; boundary=c"; BOUNDARY="b")"), "a");
  EXPECT_EQ(scanned_model(form, "multipart/form-data"), "its Content-Type has no valid boundary");
  for (const char* more : {"; boundary=c", "; boundary*=utf-8''c", "; x=\""}) {
    EXPECT_EQ(scanned_model(form, std::string(scanned_form_type) + more),
              "its Content-Type has a broken or repeated parameter");
  }
}

TEST(ModelScanner, RewritesEveryMentionAndNothingElse) {
  EXPECT_EQ(scan_and_rewrite(R"({"model": "\u0061", "m": {"model": "a"}, "Model":"a"})"),
            R"(a | {"model": "x\"y", "m": {"model": "a"}, "Model":"x\"y"})");
  const auto form = [](std::string_view model) {
    return form_field("name=model", model) + form_field("name=m", "a") +
           form_field("name=MODEL", model) + "--b--\r\n";
  };
  EXPECT_EQ(scan_and_rewrite(form("a"), scanned_form_type), "a | " + form("x\"y"));
}

TEST(ModelScanner, FindsTheModelOfAForm) {
  const std::string model = form_field("name=\"model\"", "a");
  const std::string file =
      form_field(R"(name="f"; filename="\"; name=model")", "\r\n--bb\r\n--b-\r\nx--b\r\n--");
  expect_scanned_models(
      scanned_form_type,
      {
          {file + model + "--b--\r\n", "a"},
          {"preamble\r\n" + model + file + "--b--\r\nepilogue", "a"},
          {"--b \t\r\ncontent-disposition:form-data;NAME=model\r\nA: b\r\n\r\na\r\n--b--", "a"},
          {file + "--b--", "missing"},
          {form_field("name=model", "") + "--b--", "missing"},
          {form_field("name=model; filename=m", "a") + "--b--", "missing"},
          {model + form_field("name=model", "b") + "--b--", "ambiguous"},
          {model + form_field("name=model; filename=m", "b") + "--b--", "ambiguous"},
          {model + form_field(R"(name="mo\del")", "b") + "--b--", "ambiguous"},
      });
}

TEST(ModelScanner, RefusesAFormThatBackendsWouldReadInDifferentWays) {
  const std::string model = form_field("name=model", "a");
  const std::string line = "a line of its form does not end in CRLF";
  const std::string header = "a part of its form has a broken header";
  const std::string name = "a part of its form has a broken or repeated Content-Disposition";
  expect_scanned_models(
      scanned_form_type,
      {
          {model, "its form lacks the closing boundary"},
          {model + "--b--\r\n" + model, "its form goes on after the closing boundary"},
          {model + "--b x\r\n", "text follows a boundary of its form"},
          {"{\"model\":\"b\"}\r\n" + model, "it is JSON, but its Content-Type is that of a form"},
          {form_field("name=f", "\n" + model), line},
          {form_field("name=f", "\r" + model), line},
          {form_field("name=f", model), line},
          {form_field("name=f\nA: b", ""), line},
          {form_field("\r\n name=model; a=:", "b"), header},
          {form_field("name=f\r\n--b", "b"), header},
          {form_field("name=f; name=model", "b"), name},
          {form_field("name*=utf-8''model", "b"), name},
          {form_field("name=f\r\nContent-Disposition: form-data; name=model", "b"), name},
          {form_field("name=model\r\nContent-Transfer-Encoding: base64", "YQ==") + "--b--",
           "its `model` has a Content-Transfer-Encoding"},
      });
}

TEST(ModelScanner, HasLimits) {
  const auto times = [](size_t count, std::string_view text) {
    std::string repeated;
    while (count-- > 0) {
      repeated += text;
    }
    return repeated;
  };
  const std::string longest(ModelMentions::max_name_bytes, 'a');
  const auto json = [](const std::string& name) { return R"({"model":")" + name + "\"}"; };
  const auto nested = [&](size_t depth) {
    return R"({"model":"a","m":)" + times(depth - 1, "[") + times(depth - 1, "]") + "}";
  };
  expect_scanned_models(
      "", {
              {json(times(longest.size(), "\\u0061")), longest},
              {json(times(longest.size() + 1, "\\u0061")), "too long"},
              {json(longest + 'a'), "too long"},
              {nested(1024), "a"},
              {nested(1025), "its JSON is nested more than 1,024 deep"},
              {"{" + times(8, R"("model":"a",)") + R"("n":1})", "a"},
              {"{" + times(9, R"("model":"a",)"), "it gives `model` more than 8 times"},
          });
  expect_scanned_models(
      scanned_form_type,
      {
          {form_field("name=model", longest) + "--b--", longest},
          {form_field("name=model", longest + 'a') + "--b--", "too long"},
          {form_field(std::string(8192, 'a'), ""), "a header in its form is longer than 8 KiB"},
      });
}

TEST(ModelScanner, IsNotMisledByWhatSurroundsTheModel) {
  constexpr std::array in_json{"\\\\", "\\\"", "model", ":", ",", "{", "}", "]", "\\u0022", "é"};
  constexpr std::array in_form{"\r\n", "\r", "\n", "-", "--", "--b.", "--b-.", "name=model", "\""};
  std::mt19937 random(1);
  const auto noise = [&random](const auto& bits) {
    std::string text;
    while (random() % 8 != 0) {
      text += bits.at(random() % bits.size());
    }
    return text;
  };
  for (int round = 0; round < 300; ++round) {
    const std::string before =
        fmt::format(R"({{"k{}":[{{"model":"{}"}}],"model":)", noise(in_json), noise(in_json));
    const std::string after = fmt::format(R"(,"k":"{}"}})", noise(in_json));
    ASSERT_EQ(scan_and_rewrite(fmt::format("{}\"a\"{}", before, after)),
              fmt::format(R"(a | {}"x\"y"{})", before, after));

    const std::string first = form_field("name=f", noise(in_form));
    const std::string last = form_field("name=g", noise(in_form)) + "--b--";
    const auto form = [&](std::string_view model) {
      return fmt::format("{}{}{}", first, form_field("name=model", model), last);
    };
    ASSERT_EQ(scan_and_rewrite(form("a"), scanned_form_type), "a | " + form("x\"y"));
  }
}

}  // namespace
}  // namespace rouse::proxy
