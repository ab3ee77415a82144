#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "proxy/http/stream.h"

namespace rouse::proxy {

// A request's body, for as long as it is held or might have to be sent again.
class RequestBody {
 public:
  static constexpr size_t most_kept = size_t{64} << 10;

  // It cannot be sent yet. The client should be paused once it is full().
  void hold(std::string_view data) { bytes_.append(data); }
  // It is being sent, and is kept only if it is small.
  void keep(std::string_view data) {
    if (whole_ && bytes_.size() + data.size() <= most_kept) {
      bytes_.append(data);
    } else {
      forget();
    }
  }
  void end(Fields&& trailers) { trailers_ = std::move(trailers); }
  // The request will not be sent again.
  void forget() {
    whole_ = false;
    bytes_.clear();
  }

  // All that has come so far.
  void send_to(Stream& stream) const {
    if (!bytes_.empty()) {
      stream.send_data(bytes_.view());
    }
    if (trailers_) {
      stream.send_end(*trailers_);
    }
  }

  [[nodiscard]] std::string_view view() const { return bytes_.view(); }
  [[nodiscard]] const Fields& trailers() const { return *trailers_; }
  [[nodiscard]] bool full() const { return bytes_.size() >= most_kept; }
  [[nodiscard]] bool whole() const { return whole_; }
  [[nodiscard]] bool ended() const { return trailers_.has_value(); }
  [[nodiscard]] size_t buffered_bytes() const {
    return bytes_.size() + (trailers_ ? trailers_->bytes() : 0);
  }

 private:
  Buffer bytes_;
  std::optional<Fields> trailers_;  // Set at its end.
  bool whole_ = true;
};

}  // namespace rouse::proxy
