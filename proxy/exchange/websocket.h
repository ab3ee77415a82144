#pragma once

#include <string_view>

#include "proxy/http/stream.h"
#include "proxy/http/websocket_frames.h"

namespace rouse::proxy {

// rouse follows a WebSocket's frames, to close it properly at a stop. If a quiet rule has matched,
// it does so too when the backend goes to sleep, and tells messages from pings.
class WebSocket {
 public:
  // Whether any of it belongs to a message.
  bool from_client(std::string_view data) { return from_client_.scan(data); }
  // Returns the part that the client is to get: once it is `closing`, only the rest of a frame.
  std::string_view from_backend(std::string_view data, bool closing) {
    if (closing) {
      return data.substr(0, from_backend_.finish_frame(data));
    }
    from_backend_.scan(data);
    return data;
  }

  [[nodiscard]] bool can_close() const { return from_backend_.between_frames(); }
  [[nodiscard]] bool at_rest() const { return can_close() && from_client_.between_frames(); }
  // That side hears that the other is going away, unless it has heard a last word already.
  void close(Stream& stream, Towards recipient) const {
    const FrameScanner& sent = recipient == Towards::client ? from_backend_ : from_client_;
    if (sent.between_frames() && !sent.close_seen()) {
      stream.send_data(going_away_frame(recipient));
    }
    stream.send_end({});
  }

 private:
  FrameScanner from_client_;
  FrameScanner from_backend_;
};

}  // namespace rouse::proxy
