#include "app/reload/outline.h"

#include <gtest/gtest.h>

#include "config/load/load.h"

namespace rouse::app {
namespace {

constexpr std::string_view outlined_text = R"(listeners:
  - address: 127.0.0.1:8080
  - address: 127.0.0.1:8081
services:
  b:
    routes: [{host: b.test}]
    static: {endpoints: ["127.0.0.1:1"]}
  a:
    routes: [{host: a.test}]
    process:
      command: |
        cd app
        ./serve --slowly
    busy:
      path: /busy
    scale:
      retention: 1h30m
)";

config::Loaded load_outlined(std::string_view text) {
  return config::load_text(std::string(text), "/r.yaml");
}

Outline outline_of(std::string_view text) {
  return {*load_outlined(text).sources.at(0).tree, text};
}

std::string edited(std::string_view from, std::string_view to) {
  std::string text(outlined_text);
  return text.replace(text.find(from), from.size(), to);
}

TEST(Outline, EveryCutThatLosesASettingHasLessEvenIfTheFileHasGrown) {
  const Outline running = outline_of(outlined_text);
  for (const std::string& whole : {std::string(outlined_text),
                                   "# " + std::string(400, 'x') + "\n" + edited("8080", "18080")}) {
    int valid = 0;
    for (size_t size = 0; size < whole.size(); ++size) {
      const std::string cut = whole.substr(0, size);
      if (const auto config = load_outlined(cut).config;
          config && config != load_outlined(whole).config) {
        ++valid;
        EXPECT_TRUE(outline_of(cut).has_less_than(running)) << cut;
      }
    }
    EXPECT_GT(valid, 30);
  }
}

TEST(Outline, AnEditOrAnAdditionHasNoLess) {
  for (const std::string& text :
       {edited("1h30m", "2h45m"), edited("a.test", "aa.test"), edited("\n  - a", "\n  -   a"),
        edited("  b:", "  c: {process: {command: c}}\n  b:"),
        std::string(outlined_text) + "workers: 16"}) {
    EXPECT_FALSE(outline_of(text).has_less_than(outline_of(outlined_text))) << text;
  }
  EXPECT_TRUE(outline_of(edited("  b:", "  bee:")).has_less_than(outline_of(outlined_text)));
}

TEST(Outline, OnlyAFileThatEndsInTheMiddleOfALineBreaksOff) {
  const Outline running = outline_of(outlined_text);
  const auto up_to = [](std::string_view end) {
    return outline_of(outlined_text.substr(0, outlined_text.find(end)));
  };
  EXPECT_TRUE(up_to("owly").breaks_off(running));
  EXPECT_TRUE(up_to("30m").breaks_off(running));
  EXPECT_FALSE(up_to("  a:").breaks_off(running));
  EXPECT_FALSE(up_to("\n  a:").breaks_off(running));
}

TEST(Outline, AFileThatNeverHadAFinalNewlineNeedsNone) {
  const Outline running = outline_of(outlined_text.substr(0, outlined_text.size() - 1));
  std::string text = edited("      path: /busy\n", "");
  text.pop_back();
  EXPECT_FALSE(outline_of(text).breaks_off(running));
  EXPECT_TRUE(outline_of(text.substr(0, text.find("30m"))).breaks_off(running));
}

TEST(Outline, AnEditThatIsSavedWithoutAFinalNewlineIsWhole) {
  const auto unended = [](std::string_view text) {
    return outline_of(text.substr(0, text.size() - 1));
  };
  for (const std::string& text :
       {edited("1h30m", "5m"), edited("1h30m", "2h45m"), edited("1h30m", "1h30m10s"),
        edited("slowly", "fast"), edited("      path: /busy\n", "")}) {
    EXPECT_FALSE(unended(text).breaks_off(outline_of(outlined_text))) << text;
    EXPECT_FALSE(unended(text).breaks_off(unended(outlined_text))) << text;
  }
  EXPECT_FALSE(unended(edited("      retention: 1h30m\n", "      min: 1\n"))
                   .breaks_off(unended(outlined_text)));
}

TEST(Outline, AFileThatWasEditedAndThenCutBreaksOff) {
  const Outline running = outline_of(outlined_text);
  const std::string text = edited("./serve --slowly", "./other --quickly");
  EXPECT_TRUE(outline_of(text.substr(0, text.find("ckly"))).breaks_off(running));
  EXPECT_TRUE(outline_of(text.substr(0, text.find("30m"))).breaks_off(running));
}

}  // namespace
}  // namespace rouse::app
