#include "config/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "base/log/log.h"
#include "base/text/printable.h"
#include "base/text/secrets.h"
#include "base/text/text.h"

namespace rouse::config {
namespace {

constexpr size_t longest_quotation = 80;

}  // namespace

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, previous);
    std::swap(previous, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = a[i - 1] == b[j - 1] ? 0 : 1;
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

void Diagnostics::error(Position position, std::string_view setting, std::string_view message) {
  if (!full() && all_.insert({.position = position,
                              .severity = Diagnostic::Severity::error,
                              .setting = printable(setting),
                              .message = printable(message)})
                     .second) {
    ++errors_;
  }
}

void Diagnostics::warn(Position position, std::string_view setting, std::string_view message) {
  all_.insert({.position = position,
               .severity = Diagnostic::Severity::warning,
               .setting = printable(setting),
               .message = printable(message)});
}

std::string quote(std::string_view text) {
  const std::string shown = without_secrets(text);
  return json_string(std::string_view(shown).substr(0, longest_quotation)) +
         (shown.size() > longest_quotation ? "..." : "");
}

bool is_misspelling_of(std::string_view written, std::string_view word) {
  const size_t slips = word.size() > 5 ? 2 : 1;
  return written.size() <= word.size() + slips && word.size() <= written.size() + slips &&
         edit_distance(to_lower(written), word) <= slips;
}

std::string suggest(std::string_view word, std::span<const std::string_view> names) {
  const std::string lower = to_lower(word.substr(0, longest_quotation));
  // The share of letters to change, so that short names do not win by being short. A name that
  // holds the word, or lies in it, is near however much is missing.
  const auto remoteness = [&lower](std::string_view name) {
    const bool nested =
        std::min(name.size(), lower.size()) > 2 &&
        (name.find(lower) != std::string_view::npos || lower.find(name) != std::string_view::npos);
    return edit_distance(lower, name) * (nested ? 50 : 100) / std::max(lower.size(), name.size());
  };
  const std::string_view nearest = std::ranges::min(names, {}, remoteness);
  if (remoteness(nearest) <= 50) {
    return fmt::format("did you mean \"{}\"?", nearest);
  }
  constexpr size_t few_names = 6;
  return names.size() <= few_names ? fmt::format("the valid ones are {}", fmt::join(names, ", "))
                                   : fmt::format("the nearest valid one is \"{}\"", nearest);
}

}  // namespace rouse::config
