#include "config/diagnostics.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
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
constexpr size_t unrelated = SIZE_MAX;
constexpr std::string_view word_breaks = "-_./:";

// Whether `part` begins `whole`, or one of its words: "dir" in "work_directory".
bool begins_a_word_of(std::string_view part, std::string_view whole) {
  for (size_t at = whole.find(part); part.size() > 2 && at != std::string_view::npos;
       at = whole.find(part, at + 1)) {
    if (at == 0 || word_breaks.find(whole[at - 1]) != std::string_view::npos) {
      return true;
    }
  }
  return false;
}

// A slip of the fingers is nearest, and then a name that is cut short or has more around it.
size_t remoteness_of(std::string_view written, std::string_view name) {
  // A section or a namespace in common does not make the rest alike.
  const auto same = static_cast<size_t>(std::ranges::mismatch(written, name).in1 - written.begin());
  const size_t shared = written.substr(0, same).find_last_of(word_breaks) + 1;
  written.remove_prefix(shared);
  name.remove_prefix(shared);
  const auto [shorter, longer] = std::minmax({written.size(), name.size()});
  const size_t slips = shared > 0 && longer == 2 ? 1 : std::min<size_t>(longer / 3, 2);
  if (longer - shorter <= slips) {
    if (const size_t edits = edit_distance(written, name); edits <= slips) {
      return edits;
    }
  }
  return begins_a_word_of(written, name) || begins_a_word_of(name, written) ? 3 + longer - shorter
                                                                            : unrelated;
}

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
  const auto remoteness = [&lower](std::string_view name) {
    return remoteness_of(lower, to_lower(name));
  };
  const auto nearest = std::ranges::min_element(names, {}, remoteness);
  if (nearest != names.end() && remoteness(*nearest) != unrelated) {
    return fmt::format("; did you mean \"{}\"?", *nearest);
  }
  constexpr size_t few_names = 6;
  return names.empty() || names.size() > few_names
             ? ""
             : fmt::format("; the valid ones are {}", fmt::join(names, ", "));
}

}  // namespace rouse::config
