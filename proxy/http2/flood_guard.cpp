#include "proxy/http2/flood_guard.h"

#include <nghttp2/nghttp2.h>

#include <algorithm>

namespace rouse::proxy::http2 {
namespace {

constexpr Duration time_for_one_credit = 1ms;
// A stream may cost a connection to a backend, and the backend's work.
constexpr int64_t price_of_a_stream = 10;
// HPACK lets a few bytes stand for all of it.
constexpr int64_t price_of_an_oversized_block = 500;
// gRPC may send a PING and two WINDOW_UPDATEs for each, and a reader of small pieces more.
constexpr int64_t reward_for_a_frame = 10;

}  // namespace

FloodGuard::FloodGuard(Instant now) : paid_until_(now) {}

void FloodGuard::read(std::string_view bytes, Instant now) {
  const int64_t due = (now - paid_until_) / time_for_one_credit;
  paid_until_ += due * time_for_one_credit;
  earn(due);

  while (bytes.size() > to_skip_) {
    bytes.remove_prefix(to_skip_);
    to_skip_ = 0;
    const size_t count = bytes.copy(&header_.at(header_filled_), header_.size() - header_filled_);
    bytes.remove_prefix(count);
    header_filled_ = (header_filled_ + count) % header_.size();
    if (header_filled_ == 0) {
      pay_for({header_.data(), header_.size()});
    }
  }
  to_skip_ -= bytes.size();
}

void FloodGuard::note_sent(uint8_t frame_type) {
  if (frame_type == NGHTTP2_HEADERS) {
    earn(price_of_a_stream + reward_for_a_frame);
  } else if (frame_type == NGHTTP2_DATA) {
    earn(reward_for_a_frame);
  }
}

void FloodGuard::note_oversized_block() { credit_ -= price_of_an_oversized_block; }

void FloodGuard::earn(int64_t amount) { credit_ = std::min(credit_ + amount, full_credit); }

// RFC 9113, 4.1.
void FloodGuard::pay_for(std::string_view header) {
  const auto byte = [header](size_t index) -> size_t {
    return static_cast<uint8_t>(header[index]);
  };
  to_skip_ = byte(0) << 16 | byte(1) << 8 | byte(2);
  const size_t type = byte(3);
  const bool padded = (byte(4) & NGHTTP2_FLAG_PADDED) != 0;
  if (type == NGHTTP2_HEADERS) {
    credit_ -= price_of_a_stream;
  } else if (type != NGHTTP2_DATA || to_skip_ <= (padded ? 1U : 0U)) {
    --credit_;
  }
}

}  // namespace rouse::proxy::http2
