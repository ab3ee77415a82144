#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/event/deferred_delete.h"
#include "base/memory/pooled.h"
#include "proxy/http/stream.h"
#include "proxy/http2/header_block.h"

namespace rouse::proxy::http2 {

class Session;

// One HTTP/2 stream, as far as it is the same on both sides. It lasts until nghttp2 has closed it
// and its handler has let go, so what was queued still leaves.
class Stream : public Pooled, public DeferredDeletable, public proxy::Stream {
 public:
  virtual ~Stream() = default;  // NOLINT(*-shadowing-base-method): the classes share only a name

  void send_data(std::string_view data) override;
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override { return output_.size() >= watermark_; }
  [[nodiscard]] size_t unsent() const override { return output_.size(); }
  [[nodiscard]] Duration time_stalled() const override;
  void pause() override;
  void resume() override;
  void close() override;

  // From the session.
  void begin_header_block() { arriving_.emplace(); }
  // False if the header block is too large to be worth reading to its end.
  bool take_field(std::string_view name, std::string_view value, bool never_indexed);
  void take_header_block(bool last);
  virtual void take_data(std::string_view data);
  void take_end(Fields trailers = {});
  virtual void write_data_frame(std::string_view frame_header, size_t size);
  virtual void on_frame_sent(const nghttp2_frame_hd& frame);
  void on_closed(uint32_t error);
  void reset(ResetReason reason, std::string_view cause);

  // nghttp2 is done with it, and its handler is not.
  [[nodiscard]] bool awaits_flush() const {
    return handler_ != nullptr && id_ == 0 && sending_ == Sending::ended;
  }
  [[nodiscard]] bool has_received() const { return receiving_ != Receiving::nothing; }
  [[nodiscard]] virtual size_t buffered_bytes() const {
    return output_.size() + (arriving_ ? arriving_->head.bytes() : 0);
  }

 protected:
  enum class Receiving : uint8_t { nothing, interim, body, tunnel, ended };
  enum class Sending : uint8_t {
    nothing,
    body,
    starved,  // nghttp2 has asked for data, and waits to be told that there is some.
    ending,   // The end is queued.
    ended,    // It has been given to the connection.
    discarded,
  };

  Stream(Session& session, int32_t id, uint32_t cancel_code, size_t watermark)
      : session_(session), id_(id), watermark_(watermark), cancel_code_(cancel_code) {}

  virtual void take_pseudo_field(Head& head, std::string_view name, std::string_view value) = 0;
  // Delivers `head`, and sets `receiving_`.
  virtual void take_head(Head&& head, bool last) = 0;
  virtual void take_oversized_block(unsigned status) = 0;
  // Data may flow: it may let the peer send more at once, by widen_window().
  virtual void on_flowing() = 0;

  void attach(StreamHandler& handler);
  // What to submit with a head: null if the head is all.
  const nghttp2_data_provider* body_provider(bool has_body);
  void widen_window(size_t size);

  Session& session_;
  StreamHandler* handler_ = nullptr;
  Buffer output_;
  int32_t id_;  // 0 while nghttp2 has no such stream: not yet, or no longer.
  Receiving receiving_ = Receiving::nothing;
  Sending sending_ = Sending::nothing;

 private:
  ssize_t next_data_frame(size_t room, uint32_t& flags);
  void wake_provider(Sending next);
  void stop_unwanted_input();
  void send_reset(uint32_t error);

  size_t watermark_;
  std::optional<HeaderBlock> arriving_;
  Fields trailers_;
  nghttp2_data_provider provider_{};
  std::optional<size_t> uncredited_;  // Set while it is paused: what has come since.
  uint32_t cancel_code_;
};

}  // namespace rouse::proxy::http2
