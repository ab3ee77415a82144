#include "proxy/models/spool.h"

#include <algorithm>
#include <utility>

namespace rouse::proxy {

void Spool::append(std::string_view data) {
  size_ += data.size();
  while (!data.empty()) {
    if (pieces_.empty() || pieces_.back().size() >= piece_bytes) {
      pieces_.emplace_back();
    }
    const std::string_view fits = data.substr(0, piece_bytes - pieces_.back().size());
    pieces_.back().append(fits);
    data.remove_prefix(fits.size());
  }
}

void Spool::replace(ByteRange range, std::string_view text) {
  size_ = size_ - range.size + text.size();
  for (auto piece = pieces_.begin(); range.size > 0; ++piece) {
    const std::string_view old = piece->view();
    if (range.offset >= old.size()) {
      range.offset -= old.size();
      continue;
    }
    const size_t cut = std::min<size_t>(range.size, old.size() - range.offset);
    Buffer changed;
    changed.append(old.substr(0, range.offset), std::exchange(text, {}),
                   old.substr(range.offset + cut));
    *piece = std::move(changed);
    range = {.size = range.size - cut};
  }
}

Buffer Spool::take_piece() {
  size_ -= pieces_[taken_].size();
  return std::move(pieces_[taken_++]);
}

}  // namespace rouse::proxy
