#pragma once

#include <cstdint>
#include <optional>

#include "proxy/http1/newcomer.h"
#include "proxy/http1/parser.h"
#include "proxy/http1/writer.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy::http1 {

class Pool;

// An HTTP/1.1 connection to a backend. It carries one stream at a time, and is that stream.
class BackendConnection final : public Connection, Stream, Channel::Handler, Parser::BodySink {
 public:
  explicit BackendConnection(Pool& pool);

  StreamPtr begin_stream(StreamHandler& handler);
  [[nodiscard]] bool backend_has_closed() const { return channel_.peer_has_closed(); }
  [[nodiscard]] Duration idle_for() const { return timer_.clock().now() - since_; }
  void close_lingering();

 private:
  enum class State : uint8_t {
    connecting,
    idle,
    awaiting,  // No byte of the response has come.
    receiving,
    interim,  // Within a 1xx response.
    received,
    tunnel,
    closed,
  };
  enum class Sending : uint8_t { request, upgrade, ended };
  // What becomes of the connection after this stream.
  enum class Fate : uint8_t { pool, close };

  // Stream
  void send_head(const Head& head) override;
  void send_data(std::string_view data) override { writer_.write_data(data); }
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override;
  [[nodiscard]] size_t unsent() const override { return channel_.unsent(); }
  [[nodiscard]] Duration time_stalled() const override { return channel_.time_stalled(); }
  void pause() override { channel_.pause(); }
  void resume() override { channel_.resume(); }
  Socket* splice_sink() override { return writer_.splice_sink(); }
  void close() override;

  // Channel::Handler
  void on_connected() override;
  size_t on_bytes(std::string_view bytes) override;
  [[nodiscard]] size_t read_limit() const override;
  Channel::Splice splice_target() override;
  void on_spliced(size_t bytes) override;
  void on_input_end() override;
  void on_sent() override;
  void on_send_failed() override;
  void on_error(const Channel::Error& error) override;

  // Parser::BodySink
  void on_body(std::string_view data) override;

  void begin_response();
  void receive_head();
  void receive_end(bool more_follows);
  void on_timeout();
  void reset(std::string_view cause) { reset(reset_reason(), cause); }
  void reset(ResetReason reason, std::string_view cause);
  void become_newcomer(Duration overdue_after);
  void abandon();
  void retire();
  [[nodiscard]] ResetReason reset_reason() const;
  [[nodiscard]] bool parsing() const {
    return state_ == State::receiving || state_ == State::interim;
  }
  [[nodiscard]] bool reused() const { return sent_before_stream_ > 0; }
  [[nodiscard]] bool nothing_sent() const { return channel_.bytes_sent() == sent_before_stream_; }

  Pool& pool_;
  Link link_;
  Channel& channel_;  // Stays valid after the link is handed on, until this is destroyed.
  Parser parser_;
  Writer writer_{channel_};
  Timer timer_;
  StreamHandler* handler_ = nullptr;
  uint64_t sent_before_stream_ = 0;
  std::optional<Newcomer> newcomer_;
  Instant since_;  // When its request was sent, or it became idle.
  State state_ = State::connecting;
  Sending sending_ = Sending::request;
  Fate fate_ = Fate::pool;
};

}  // namespace rouse::proxy::http1
