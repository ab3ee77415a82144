#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "base/time/time.h"
#include "proxy/exchange/held_message.h"
#include "proxy/http/stream.h"
#include "proxy/http/websocket_frames.h"

namespace rouse::proxy {

// rouse follows a WebSocket's frames, to close it properly at a stop. If a quiet rule has matched,
// it does so too when the backend goes to sleep, and tells messages from pings.
class WebSocket {
 public:
  explicit WebSocket(Instant now) : last_message_(now) {}

  // Whether any of it belongs to a message.
  bool from_client(std::string_view data, Instant now) {
    const bool is_message = from_client_.scan(data);
    if (is_message) {
      last_message_ = now;
      lull_ = lull_after_client;
    }
    return is_message;
  }
  // Returns the part that the client is to get: once it is `closing`, only the rest of a frame.
  std::string_view from_backend(std::string_view data, bool closing, Instant now) {
    if (closing) {
      return data.substr(0, from_backend_.finish_frame(data));
    }
    if (from_backend_.scan(data)) {
      last_message_ = now;
      lull_ = lull_after_backend;
    }
    return data;
  }

  [[nodiscard]] bool can_close() const { return from_backend_.between_frames(); }
  // For each look while rouse stops. A conversation may end first, but some never pause.
  bool is_due_to_close(Instant now) {
    first_look_ = std::min(first_look_, now);
    return can_close() && from_client_.between_frames() &&
           now >= std::min(last_message_ + lull_, first_look_ + 2 * lull_);
  }
  // That side hears that the other is going away, unless it has heard a last word already.
  void close(Stream& stream, Towards recipient) const {
    const FrameScanner& sent = recipient == Towards::client ? from_backend_ : from_client_;
    const bool lags = recipient == Towards::backend && held_;
    if (!lags && sent.between_frames() && !sent.close_seen()) {
      stream.send_data(going_away_frame(recipient));
    }
    stream.send_end({});
  }

  // Set while the backend has yet to be sent some of what from_client() has seen.
  std::optional<HeldMessage>& held() { return held_; }

 private:
  static constexpr Duration lull_after_backend = 2s;
  // The client may await an answer. But many acknowledge each message, and so always speak last.
  static constexpr Duration lull_after_client = 5s;

  FrameScanner from_client_;
  FrameScanner from_backend_;
  std::optional<HeldMessage> held_;
  Instant last_message_;
  Duration lull_ = lull_after_backend;
  Instant first_look_ = Instant::max();
};

}  // namespace rouse::proxy
