#pragma once

#include <string>

#include "proxy/http2/stream.h"

namespace rouse::proxy::http2 {

class BackendConnection;

// A request to an HTTP/2 backend, and its response.
class BackendStream final : public Stream {
 public:
  BackendStream(BackendConnection& connection, StreamHandler& handler, bool is_upgrade);

  [[nodiscard]] bool is_upgrade() const { return is_upgrade_; }
  [[nodiscard]] bool reuses_connection() const { return reuses_connection_; }
  void on_connected() { handler_->on_writable(); }

 private:
  void send_head(const Head& head) override;
  [[nodiscard]] bool full() const override;
  void take_pseudo_field(std::string_view name, std::string_view value) override;
  void take_head(Head&& head, bool last) override;
  void take_oversized_block(unsigned status) override;

  void reject(std::string_view cause);

  BackendConnection& connection_;
  Text upgrade_;
  std::string websocket_accept_;
  bool is_upgrade_;
  bool reuses_connection_;
  bool is_head_ = false;
};

}  // namespace rouse::proxy::http2
