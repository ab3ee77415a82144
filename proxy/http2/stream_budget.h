#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace rouse::proxy::http2 {

// Divides the memory of one client's connection among its streams, so that 256 of them cost little
// more than a few. Every stream has a little of its own, so none can stall another.
class StreamBudget {
 public:
  // A stream is full with this much. Its buffer, whose size is a power of two, must also take the
  // next read or a whole window.
  static constexpr size_t watermark = size_t{1} << 10;
  static constexpr size_t least_buffer = 2 * watermark;

  // A response from an HTTP/1.1 backend is read when rouse chooses, so only what is buffered
  // counts. This is how large one stream's buffer may become now.
  [[nodiscard]] size_t buffer_size() const {
    return std::clamp(std::bit_floor((for_buffers - std::min(buffered_, for_buffers)) / 8),
                      least_buffer, largest_read);
  }
  void add_buffered(size_t bytes) { buffered_ += bytes; }
  void remove_buffered(size_t bytes) { buffered_ -= bytes; }

  // An HTTP/2 backend may send a whole window at any time, so that counts from when it is promised.
  // A stream is promised a large buffer only once it has `filled` most of the one that it has.
  size_t promise(size_t present, bool filled) {
    const size_t left = for_promises - promised_;
    const size_t share = std::bit_floor(left / (filled ? 4 : 16));
    const size_t size =
        std::max(present, std::min(share, filled ? largest_promise : first_promise));
    promised_ += size - present;
    return size;
  }
  void return_promise(size_t size) { promised_ -= size - least_buffer; }

  // Whether another upload may have the widest window. The others keep HTTP/2's 64 KiB.
  bool take_upload_window() {
    const bool any_left = wide_uploads_ < most_wide_uploads;
    wide_uploads_ += any_left ? 1 : 0;
    return any_left;
  }
  void return_upload_window() { --wide_uploads_; }

 private:
  static constexpr size_t largest_read = size_t{64} << 10;
  static constexpr size_t for_buffers = size_t{1} << 20;
  static constexpr size_t first_promise = size_t{16} << 10;
  static constexpr size_t largest_promise = size_t{256} << 10;
  static constexpr size_t for_promises = size_t{1280} << 10;
  static constexpr size_t most_wide_uploads = 8;

  size_t buffered_ = 0;
  size_t promised_ = 0;  // Beyond each stream's least.
  size_t wide_uploads_ = 0;
};

}  // namespace rouse::proxy::http2
