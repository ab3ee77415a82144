#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "activator/drivers/local/handed_backends.h"
#include "activator/drivers/local/output_history.h"
#include "base/event/clock.h"
#include "base/text/secrets.h"

namespace rouse::activator {

// Cuts what a backend prints into lines for the log and the history, and remembers the end of it.
class OutputLog {
 public:
  static constexpr size_t line_bytes = 16384;  // A longer line is split.
  // More would crowd rouse's own lines out of the log, so they are only counted.
  static constexpr size_t lines_a_second = 10000;
  static constexpr size_t bytes_a_second = size_t{1} << 20;
  static constexpr size_t tail_lines = 20;
  static constexpr size_t tail_bytes = 4096;

  OutputLog(const Clock& clock, OutputHistory& history,
            std::function<void(std::string_view line)> write, SecretFilter secrets = {})
      : clock_(clock), history_(history), write_(std::move(write)), secrets_(std::move(secrets)) {}

  void add(std::string_view data);
  // Writes a last line that has no end.
  void flush();

  [[nodiscard]] std::string tail() const;

  // For an upgrade.
  [[nodiscard]] HandedOutput hand_over(int pipe) const {
    return {.pipe = pipe, .recent = recent_, .open_line = line_};
  }
  void take_over(const HandedOutput& handed) {
    recent_ = handed.recent;
    line_ = handed.open_line;
  }

 private:
  void end_line();
  void report_dropped();

  const Clock& clock_;
  OutputHistory& history_;
  std::function<void(std::string_view)> write_;
  SecretFilter secrets_;
  std::string line_;
  std::string recent_;
  Instant second_ends_;
  size_t lines_this_second_ = 0;
  size_t bytes_this_second_ = 0;
  size_t dropped_ = 0;
};

}  // namespace rouse::activator
