#include "proxy/http2/stream_ids.h"

#include <algorithm>

namespace rouse::proxy::http2 {
namespace {

// A client need never end a stream that rouse has reset.
constexpr size_t most_remembered_streams = 1024;

}  // namespace

StreamIds::Fault StreamIds::check(const FrameHeader& frame) {
  if (frame.type == NGHTTP2_PRIORITY && frame.stream != 0) {
    return frame.dependency == frame.stream ? Fault::protocol_error : Fault::none;
  }
  const bool resets = frame.type == NGHTTP2_RST_STREAM;
  if ((frame.type != NGHTTP2_HEADERS && frame.type != NGHTTP2_DATA && !resets) ||
      frame.stream <= forgotten_up_to_) {
    return Fault::none;
  }
  const bool ends = resets || (frame.flags & NGHTTP2_FLAG_END_STREAM) != 0;
  if (frame.stream > highest_) {
    if (frame.type == NGHTTP2_HEADERS) {
      open(frame, ends);
    }
    return Fault::none;  // nghttp2 judges the others on an idle stream.
  }
  if (const auto known = std::ranges::lower_bound(sending_, frame.stream);
      known != sending_.end() && *known == frame.stream) {
    if (ends) {
      sending_.erase(known);
    }
    return Fault::none;
  }
  if (frame.type != NGHTTP2_HEADERS) {
    return resets ? Fault::none : Fault::data_after_end;
  }
  return frame.stream > before_gap_ && frame.stream < after_gap_ ? Fault::protocol_error
                                                                 : Fault::headers_after_end;
}

void StreamIds::open(const FrameHeader& frame, bool ends) {
  if (frame.stream > highest_ + 2) {
    before_gap_ = highest_;
    after_gap_ = frame.stream;
  }
  highest_ = frame.stream;
  if (!ends) {
    sending_.push_back(frame.stream);
  }
  if (sending_.size() > most_remembered_streams) {
    forgotten_up_to_ = sending_.front();
    sending_.erase(sending_.begin());
  }
}

}  // namespace rouse::proxy::http2
