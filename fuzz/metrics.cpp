#include <fmt/format.h>

#include <optional>
#include <string>

#include "activator/busy/exposition.h"
#include "base/text/text.h"
#include "fuzz/target.h"

namespace rouse::fuzz {
namespace {

std::string label_value(std::string_view value) {
  std::string text;
  for (const char c : value) {
    text += c == '\n' || c == '"' || c == '\\' ? "\\" : "";
    text += c == '\n' ? 'n' : c;
  }
  return text;
}

// Appends the series called "jobs" as Prometheus would write them. False at a malformed one.
bool rewrite_series(std::string_view text, std::string& rewritten) {
  return !activator::for_each_series(text, "jobs", [&](const activator::ExposedSeries& series) {
    require(series.labels.size() <= activator::ExposedSeries::label_limit, "labels have a limit");
    rewritten += "jobs{";
    for (const auto& [name, value] : series.labels) {
      rewritten += fmt::format(R"({}="{}",)", name.empty() ? R"("")" : name, label_value(value));
    }
    rewritten += fmt::format("}} {}", series.value);
    rewritten += series.time ? fmt::format(" {}\n", series.time->time_since_epoch() / 1ms) : "\n";
  });
}

}  // namespace

void metrics(std::string_view input) {
  std::string whole;
  const bool sound = rewrite_series(input, whole);

  std::string again;
  require(rewrite_series(whole, again) && again == whole, "what is written again reads the same",
          whole);

  std::string by_lines;
  bool lines_sound = true;
  for (input = without_byte_order_mark(input); lines_sound && !input.empty();) {
    lines_sound = rewrite_series(fmt::format("\n{}", take_until(input, '\n')), by_lines);
  }
  require(lines_sound == sound && by_lines == whole, "no line changes how another is read", whole);
}

}  // namespace rouse::fuzz
