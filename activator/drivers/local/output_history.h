#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace rouse::activator {

// The last lines that a service's backends have printed, over all their runs.
class OutputHistory {
 public:
  static constexpr size_t most_lines = 1000;
  static constexpr size_t most_bytes = size_t{128} << 10;

  // Where a reader is.
  struct Cursor {
    uint64_t history = 0;  // Tells this history from that of a rouse that has since been restarted.
    uint64_t line = 0;     // How many lines came before.
  };

  struct Excerpt {
    std::vector<std::string> lines;
    uint64_t missed = 0;  // Between the reader's cursor and the first of them.
    Cursor end;
  };

  OutputHistory() = default;
  // Goes on from all that another has, with its cursors.
  explicit OutputHistory(const Excerpt& all);

  void add(std::string_view line);
  // All that it has, if the cursor is not one of its own.
  [[nodiscard]] Excerpt since(const Cursor& cursor) const;

 private:
  std::list<std::string> lines_;  // Unlike a deque, it takes no memory while it is empty.
  size_t bytes_ = 0;
  Cursor end_{.history = static_cast<uint64_t>(
                  std::chrono::system_clock::now().time_since_epoch().count())};
};

}  // namespace rouse::activator
