#pragma once

#include <cstdint>

#include "proxy/http2/flood_guard.h"
#include "proxy/http2/session.h"
#include "proxy/server.h"

namespace rouse::proxy::http2 {

// An HTTP/2 connection from a client.
class ClientConnection final : public Session {
 public:
  ClientConnection(Server& server, Link link, Peer peer);

  void drain() override;
  RequestHandler& accept(Stream& stream);
  void note_oversized_block();

 private:
  enum class Farewell : uint8_t { none, announced, final };

  size_t on_bytes(std::string_view bytes) override;
  void on_frame_sent(uint8_t type) override { guard_.note_sent(type); }
  void on_new_stream(int32_t id) override;
  void on_unused() override;
  void on_finishing() override;
  void on_send_failed() override { on_error({.cause = "the client's connection broke"}); }
  void lose(Stream& stream, const Channel::Error& error) override;
  [[nodiscard]] Duration parting_patience() const override;

  void refuse_new_streams(uint32_t error);
  void cut_off_flood();
  void on_idle_timeout();

  Server& server_;
  Peer peer_;
  FloodGuard guard_;
  Timer idle_timer_;
  Timer farewell_timer_;
  Farewell farewell_ = Farewell::none;
};

}  // namespace rouse::proxy::http2
