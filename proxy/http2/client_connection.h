#pragma once

#include <cstdint>

#include "proxy/http2/session.h"
#include "proxy/server.h"

namespace rouse::proxy::http2 {

// An HTTP/2 connection from a client.
class ClientConnection final : public Session {
 public:
  ClientConnection(Server& server, Link link, Peer peer);

  void drain() override;
  RequestHandler& accept(Stream& stream);

 private:
  enum class Farewell : uint8_t { none, announced, final };

  void on_new_stream(int32_t id) override;
  void on_unused() override;
  void on_finishing() override;
  void on_send_failed() override { on_error({.cause = "the client's connection broke"}); }
  void lose(Stream& stream, const Channel::Error& error) override;
  [[nodiscard]] Duration parting_patience() const override;

  void refuse_new_streams();
  void on_idle_timeout();

  Server& server_;
  Peer peer_;
  Timer idle_timer_;
  Timer farewell_timer_;
  Farewell farewell_ = Farewell::none;
};

}  // namespace rouse::proxy::http2
