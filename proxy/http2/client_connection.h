#pragma once

#include <cstdint>

#include "proxy/http2/flood_guard.h"
#include "proxy/http2/session.h"
#include "proxy/http2/stream_budget.h"
#include "proxy/http2/stream_ids.h"
#include "proxy/transport/listener_context.h"

namespace rouse::proxy::http2 {

// An HTTP/2 connection from a client.
class ClientConnection final : public Session {
 public:
  ClientConnection(ListenerContext& listener, Link link, ClientInfo client_info);

  void drain(Drain cause) override;
  [[nodiscard]] Holding holding() const override;
  void shed() override;

  // For the streams.
  StreamBudget& budget() { return budget_; }
  void retire(Stream& stream) override;
  RequestHandler& accept(Stream& stream);
  void note_oversized_block();

 private:
  enum class Goaway : uint8_t {
    none,
    after_first_stream,
    announced,
    final,
  };

  size_t on_bytes(std::string_view bytes) override;
  void on_sent() override;
  void on_frame_sent(uint8_t type) override { guard_.note_sent(type); }
  Stream* on_new_stream(int32_t id) override;
  void on_unused() override;
  void on_finishing() override;
  void on_send_failed() override { on_error({.cause = "the client's connection broke"}); }
  void reset(Stream& stream, const Channel::Error& error) override;
  [[nodiscard]] Duration close_timeout() const override;

  void announce_goaway();
  void answer_fault(StreamIds::Fault fault, uint32_t id);
  void refuse_new_streams(uint32_t error);
  void cut_off_flood();
  void on_idle_timeout();
  [[nodiscard]] bool fresh() const {
    return nghttp2_session_get_last_proc_stream_id(nghttp2()) == 0;
  }

  ListenerContext& listener_;
  ClientInfo client_info_;
  FrameHeaders frames_;
  FloodGuard guard_;
  StreamIds stream_ids_;
  StreamBudget budget_;
  Timer idle_timer_;
  Timer goaway_timer_;
  Goaway goaway_ = Goaway::none;
};

}  // namespace rouse::proxy::http2
