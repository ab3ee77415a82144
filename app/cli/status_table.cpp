#include "app/cli/status_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text/printable.h"

namespace rouse::app {
namespace {

constexpr size_t state_column = 1;
constexpr size_t why_column = 5;
using StatusRow = std::array<std::string, why_column + 1>;

std::string_view style_of(std::string_view state) {
  if (state == "awake") {
    return "32";
  }
  if (state == "asleep") {
    return "34";
  }
  if (state == "dozing") {
    return "36";
  }
  return state == "failing" ? "1;31" : "33";
}

StatusRow row_of(const ServiceView& service) {
  // The sentence begins with the state, which has a column of its own.
  std::string_view why = service.why;
  if (why.starts_with(service.state)) {
    why.remove_prefix(std::min(why.find_first_not_of(": ", service.state.size()), why.size()));
  }
  return {printable(service.name),
          printable(service.state),
          fmt::format("{}/{}", service.ready, service.desired),
          std::to_string(service.in_flight),
          std::to_string(service.held),
          printable(why)};
}

}  // namespace

std::vector<std::string> status_table(std::span<const ServiceView> services,
                                      const Terminal& terminal) {
  std::vector<StatusRow> rows{{"SERVICE", "STATE", "READY", "IN-FLIGHT", "HELD", "WHY"}};
  rows.resize(1 + services.size());
  std::ranges::transform(services, rows.begin() + 1, row_of);
  std::array<size_t, why_column> widths{};
  for (const StatusRow& row : rows) {
    for (size_t column = 0; column < why_column; ++column) {
      widths.at(column) = std::max(widths.at(column), row.at(column).size());
    }
  }

  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const StatusRow& row : rows) {
    const bool heading = lines.empty();
    std::string line;
    size_t room = terminal.columns - 1;  // Erasing from the last column would take its character.
    for (size_t column = 0; column < why_column; ++column) {
      const size_t width = widths.at(column);
      const std::string cell = column <= state_column
                                   ? fmt::format("{:<{}}", row.at(column), width)
                                   : fmt::format("{:>{}}", row.at(column), width);
      line += column == state_column && !heading ? terminal.paint(cell, style_of(row[state_column]))
                                                 : cell;
      line += "  ";
      room -= std::min(room, width + 2);
    }
    line += cut_to(row[why_column], room);
    lines.push_back(heading ? terminal.paint(line, "1") : line);
  }
  return lines;
}

}  // namespace rouse::app
