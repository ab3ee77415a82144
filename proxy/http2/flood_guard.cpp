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

void FloodGuard::note_time(Instant now) {
  const int64_t due = (now - paid_until_) / time_for_one_credit;
  paid_until_ += due * time_for_one_credit;
  earn(due);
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

void FloodGuard::note_received(const FrameHeader& frame) {
  const bool padded = (frame.flags & NGHTTP2_FLAG_PADDED) != 0;
  if (frame.type == NGHTTP2_HEADERS) {
    credit_ -= price_of_a_stream;
  } else if (frame.type != NGHTTP2_DATA || frame.length <= (padded ? 1U : 0U)) {
    --credit_;
  }
}

}  // namespace rouse::proxy::http2
