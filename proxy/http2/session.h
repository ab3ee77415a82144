#pragma once

#include <nghttp2/nghttp2.h>

#include <memory>
#include <string_view>

#include "proxy/http2/stream.h"
#include "proxy/transport/connection.h"

namespace rouse::proxy::http2 {

// One HTTP/2 connection, as far as it is the same towards a client and towards a backend.
// nghttp2 must not send from inside its own callbacks, so frames are only queued as things happen,
// and leave together at the end of the turn.
class Session : public Connection, protected Channel::Handler {
 public:
  [[nodiscard]] nghttp2_session* nghttp2() const { return session_.get(); }
  [[nodiscard]] Channel& channel() const { return *channel_; }
  [[nodiscard]] size_t header_limit() const { return header_limit_; }

  [[nodiscard]] int streams_in_use() const { return streams_in_use_; }
  void flush_soon() { flush_timer_.start_soon(); }
  void write(std::string_view bytes, std::string_view more = {}) {
    channel_->output().append(bytes, more);
    bytes_written_ += bytes.size() + more.size();
  }
  [[nodiscard]] uint64_t bytes_written() const { return bytes_written_; }
  void set_send_timeout(Duration timeout) { link_.send_timeout = timeout; }
  // A stream has got or lost its handler.
  void count_in_use(int change);
  void tell_if_unused();
  virtual void retire(Stream& stream);

 protected:
  enum class Role : bool { server, client };

  Session(Connections& connections, Role role, size_t header_limit);

  void adopt(Link link);
  void send_settings(std::initializer_list<nghttp2_settings_entry> settings);
  // Says GOAWAY, and closes once that has left.
  void end();
  // Resets every stream. If `timeout` is set, what is queued may still leave.
  void finish(const Channel::Error& error, std::optional<Duration> timeout);

  // The start of a header block on a stream that is not known. Null if it is not taken.
  virtual Stream* on_new_stream(int32_t /*id*/) { return nullptr; }
  // Any frame about the connection itself.
  virtual void on_connection_frame(const nghttp2_frame& /*frame*/) {}
  virtual void on_frame_sent(uint8_t /*type*/) {}
  // The last stream has lost its handler, or output has moved since.
  virtual void on_unused() = 0;
  virtual void on_finishing() {}
  // Tells a stream's handler that the connection has gone.
  virtual void reset(Stream& stream, const Channel::Error& error) = 0;
  [[nodiscard]] virtual Duration close_timeout() const = 0;

  // Channel::Handler
  size_t on_bytes(std::string_view bytes) override;
  void on_input_end() override { finish({.cause = "it closed the connection"}, std::nullopt); }
  void on_sent() override;
  void on_error(const Channel::Error& error) override { finish(error, std::nullopt); }

  [[nodiscard]] bool in_use() const { return streams_in_use_ > 0; }
  [[nodiscard]] Duration send_timeout() const { return link_.send_timeout; }
  [[nodiscard]] Stream* stream_of(int32_t id) const;
  [[nodiscard]] size_t pooled_bytes() const { return pooled_bytes_; }  // nghttp2's.
  [[nodiscard]] bool finished() const { return finished_; }

  Connections& connections_;
  DeferredDeleteSet<Stream> streams_;

 private:
  struct DeleteSession {
    void operator()(nghttp2_session* session) const { nghttp2_session_del(session); }
  };

  static const nghttp2_session_callbacks* callbacks();
  void begin_header_block(int32_t id);
  void on_frame(const nghttp2_frame& frame);
  void on_stream_closed(int32_t id, uint32_t error);
  void flush();
  [[nodiscard]] bool awaits_flush() const;

  Link link_;
  Channel* channel_ = nullptr;  // Stays valid after the link is handed on, until this is destroyed.
  size_t pooled_bytes_ = 0;
  std::unique_ptr<nghttp2_session, DeleteSession> session_;
  Stream* receiving_header_block_ = nullptr;  // No other frame may come in the middle of one.
  Timer flush_timer_;
  size_t header_limit_;
  uint64_t bytes_written_ = 0;
  int streams_in_use_ = 0;
  bool finished_ = false;
};

}  // namespace rouse::proxy::http2
