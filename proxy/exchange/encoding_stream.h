#pragma once

#include <cstdint>
#include <memory>

#include "base/event/clock.h"
#include "proxy/filters/body_encoder.h"
#include "proxy/http/stream.h"

namespace rouse::proxy {

// A client's stream that encodes the data which it is sent. It is as full as that stream, so it
// paces the backend in the same way, and it offers no socket to splice into.
class EncodingStream final : public Stream, NonCopyable {
 public:
  // It adds what it sends to `bytes_out`.
  static StreamPtr wrap(StreamPtr client, std::unique_ptr<BodyEncoder> encoder, Clock& clock,
                        uint64_t& bytes_out);

  void send_head(const Head& head) override { client_->send_head(head); }
  void send_data(std::string_view data) override;
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override { return client_->full(); }
  [[nodiscard]] size_t unsent() const override { return client_->unsent(); }
  void pause() override { client_->pause(); }
  void resume() override { client_->resume(); }
  [[nodiscard]] Duration time_stalled() const override { return client_->time_stalled(); }
  [[nodiscard]] size_t read_limit() const override { return client_->read_limit(); }
  size_t claim_window() override { return client_->claim_window(); }
  [[nodiscard]] bool flushed() const override { return client_->flushed(); }
  void set_send_timeout(Duration timeout) override { client_->set_send_timeout(timeout); }
  void discard_output() override { client_->discard_output(); }
  [[nodiscard]] bool has_siblings() const override { return client_->has_siblings(); }
  [[nodiscard]] uint64_t bytes_moved() const override { return client_->bytes_moved(); }
  void close() override { delete this; }

 private:
  EncodingStream(StreamPtr client, std::unique_ptr<BodyEncoder> encoder, Clock& clock,
                 uint64_t& bytes_out);

  void flush();
  void send_encoded(const Buffer& encoded);

  StreamPtr client_;
  std::unique_ptr<BodyEncoder> encoder_;
  uint64_t& bytes_out_;
  Timer flush_timer_;
};

}  // namespace rouse::proxy
