#pragma once

#include <string>

#include "proxy/http2/stream.h"
#include "proxy/http2/stream_budget.h"

namespace rouse::proxy::http2 {

class BackendConnection;

// A response's window is that of the client's stream that it goes to, which may be this small.
inline constexpr size_t first_backend_window = StreamBudget::least_buffer - StreamBudget::watermark;

// A request to an HTTP/2 backend, and its response.
class BackendStream final : public Stream {
 public:
  BackendStream(BackendConnection& connection, StreamHandler& handler, bool is_upgrade);

  [[nodiscard]] bool is_upgrade() const { return is_upgrade_; }
  [[nodiscard]] bool reuses_connection() const { return reuses_connection_; }
  [[nodiscard]] bool head_sent() const { return head_sent_; }
  void on_connected() { handler_->on_writable(); }

 private:
  void send_head(const Head& head) override;
  [[nodiscard]] bool full() const override;
  void take_data(std::string_view data) override;
  void on_frame_sent(const nghttp2_frame_hd& frame) override;
  void on_flowing() override;
  void take_pseudo_field(Head& head, std::string_view name, std::string_view value) override;
  void take_head(Head&& head, bool last) override;
  void take_oversized_block(unsigned status) override;

  void reject(ResetReason reason, std::string_view cause);

  BackendConnection& connection_;
  Text upgrade_;
  std::string websocket_accept_;
  size_t window_ = first_backend_window;
  bool is_upgrade_;
  bool reuses_connection_;
  bool is_head_ = false;
  bool head_sent_ = false;
};

}  // namespace rouse::proxy::http2
