#include "activator/drivers/local/output_log.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rouse::activator {

void OutputLog::add(std::string_view data) {
  if (const Instant now = clock_.now(); now >= second_ends_) {
    report_dropped();
    second_ends_ = now + 1s;
    lines_this_second_ = 0;
    bytes_this_second_ = 0;
  }
  for (const char c : data) {
    // A progress bar ends its lines with a carriage return alone.
    const bool ends_line = c == '\n' || c == '\r';
    if (!ends_line) {
      line_ += c;
    }
    if (ends_line || line_.size() == line_bytes) {
      end_line();
    }
  }
}

void OutputLog::flush() {
  end_line();
  report_dropped();
}

std::string OutputLog::tail() const {
  std::string_view text = recent_;
  text.remove_suffix(text.empty() ? 0 : 1);
  text.remove_prefix(text.size() - std::min(text.size(), tail_bytes));
  for (auto lines = static_cast<size_t>(std::ranges::count(text, '\n')) + 1; lines > tail_lines;
       --lines) {
    text.remove_prefix(text.find('\n') + 1);
  }
  return std::string(text);
}

void OutputLog::end_line() {
  if (line_.empty()) {
    return;
  }
  line_ = secrets_.hide(line_);
  history_.add(line_);
  bytes_this_second_ += line_.size();
  if (++lines_this_second_ <= lines_a_second && bytes_this_second_ <= bytes_a_second) {
    write_(line_);
  } else {
    ++dropped_;
  }
  recent_.append(line_).push_back('\n');
  if (recent_.size() > 4 * tail_bytes) {
    recent_.erase(0, recent_.size() - 2 * tail_bytes);
  }
  line_.clear();
}

void OutputLog::report_dropped() {
  if (const size_t count = std::exchange(dropped_, 0)) {
    write_(fmt::format("left out {} lines of output, past {} lines or {} MiB a second", count,
                       lines_a_second, bytes_a_second >> 20U));
  }
}

}  // namespace rouse::activator
