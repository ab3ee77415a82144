#include "activator/drivers/local/output_history.h"

#include <algorithm>
#include <cstddef>
#include <iterator>

namespace rouse::activator {

OutputHistory::OutputHistory(const Excerpt& all) {
  for (const std::string& line : all.lines) {
    add(line);
  }
  end_ = all.end;
}

void OutputHistory::add(std::string_view line) {
  bytes_ += lines_.emplace_back(line).size();
  ++end_.line;
  while (lines_.size() > most_lines || bytes_ > most_bytes) {
    bytes_ -= lines_.front().size();
    lines_.pop_front();
  }
}

OutputHistory::Excerpt OutputHistory::since(const Cursor& cursor) const {
  const bool own = cursor.history == end_.history && cursor.line <= end_.line;
  const uint64_t wanted = own ? end_.line - cursor.line : lines_.size();
  const uint64_t count = std::min<uint64_t>(wanted, lines_.size());
  return {.lines = {std::prev(lines_.end(), static_cast<ptrdiff_t>(count)), lines_.end()},
          .missed = wanted - count,
          .end = end_};
}

}  // namespace rouse::activator
