#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <string_view>

#include "base/event/deferred_delete.h"
#include "base/memory/pooled.h"
#include "proxy/http/stream.h"

namespace rouse::proxy::http2 {

class Session;

// One HTTP/2 stream, as far as it is the same on both sides. It lasts until nghttp2 has closed it
// and its handler has let go, so what was queued still leaves.
class Stream : public Pooled, public DeferredDeletable, public proxy::Stream {
 public:
  virtual ~Stream() = default;

  void send_data(std::string_view data) override;
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override;
  [[nodiscard]] Duration time_stalled() const override;
  void pause() override { paused_ = true; }
  void resume() override;
  void close() override;

  // From the session. False if the header block is too large to be worth reading to its end.
  bool take_field(std::string_view name, std::string_view value, bool never_indexed);
  void take_header_block(bool last);
  void take_data(std::string_view data);
  void take_end();
  void write_data_frame(std::string_view frame_header, size_t size);
  void on_frame_sent(const nghttp2_frame_hd& frame);
  void on_closed(uint32_t error);
  void lose(ResetReason loss, std::string_view cause);

  [[nodiscard]] bool head_sent() const { return head_sent_; }
  [[nodiscard]] bool has_received() const { return received_ != Received::nothing; }

 protected:
  enum class Received : uint8_t { nothing, interim, head, end };

  Stream(Session& session, int32_t id, uint32_t cancel_code)
      : session_(session), id_(id), cancel_code_(cancel_code) {}

  virtual void take_pseudo_field(std::string_view name, std::string_view value) = 0;
  // Delivers `head`, and sets `received_`.
  virtual void take_head(Head&& head, bool last) = 0;
  virtual void take_oversized_block(unsigned status) = 0;

  void attach(StreamHandler& handler);
  // What to submit with a head: null if the head is all.
  const nghttp2_data_provider* body_provider(bool has_body);

  Session& session_;
  StreamHandler* handler_ = nullptr;
  Head arriving_;
  int32_t id_;
  Received received_ = Received::nothing;
  bool is_tunnel_ = false;

 private:
  ssize_t next_data_frame(size_t room, uint32_t& flags);
  void wake_provider();
  void stop_unwanted_input();

  Buffer output_;
  Fields trailers_;
  nghttp2_data_provider provider_{};
  size_t block_bytes_ = 0;
  size_t uncredited_ = 0;
  uint32_t cancel_code_;
  bool target_too_long_ = false;
  bool paused_ = false;
  bool expects_data_ = false;
  bool window_widened_ = false;
  bool has_body_ = false;
  bool provider_waits_ = false;
  bool head_sent_ = false;
  bool ending_ = false;
  bool end_sent_ = false;
  bool closed_ = false;
};

}  // namespace rouse::proxy::http2
