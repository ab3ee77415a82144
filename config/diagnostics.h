#pragma once

#include <compare>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "base/text/yaml.h"

namespace rouse::config {

using yaml::Position;

struct Diagnostic {
  enum class Severity : uint8_t { error, warning };

  Position position;
  Severity severity;
  std::string setting;  // A dotted path, from the service or else the top; may be empty.
  std::string message;

  auto operator<=>(const Diagnostic&) const = default;
};

// Keeps them in file order, and each once, however many services share the text at fault.
class Diagnostics {
 public:
  static constexpr size_t max_errors = 1000;

  // Both texts are made printable, since they may hold the name of a key.
  void error(Position position, std::string_view setting, std::string_view message);
  void warn(Position position, std::string_view setting, std::string_view message);

  [[nodiscard]] bool has_errors() const { return errors_ > 0; }
  // Whether further errors are dropped.
  [[nodiscard]] bool full() const { return errors_ == max_errors; }
  [[nodiscard]] const std::set<Diagnostic>& all() const { return all_; }

 private:
  std::set<Diagnostic> all_;
  size_t errors_ = 0;
};

// A user's text for a message: in quotes, on one line, and cut if it is long.
std::string quote(std::string_view text);

// Edits of one letter, or swaps of two neighbours, that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b);

// Whether as few edits as a slip of the fingers makes lie between the two, in any letter case.
bool is_misspelling_of(std::string_view written, std::string_view word);

// Ends a message about `word`: "; did you mean" a close name, or a list of a few, or nothing.
std::string suggest(std::string_view word, std::span<const std::string_view> names);

}  // namespace rouse::config
