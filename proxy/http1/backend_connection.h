#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "proxy/http1/parser.h"
#include "proxy/http1/writer.h"
#include "proxy/transport/backend_pool.h"

namespace rouse::proxy::http1 {

class BackendConnection;

class Pool final : public BackendPool {
 public:
  explicit Pool(const Dialer& dialer) : dialer_(dialer), host_(dialer.address.text()) {}
  ~Pool() override;

  StreamPtr open(const Head& request, StreamHandler& handler, Reuse reuse) override;

 private:
  friend class BackendConnection;
  Dialer dialer_;
  std::string host_;
  // The latest is used first, so that those which are not needed expire.
  std::deque<BackendConnection*> idle_;
};

// An HTTP/1.1 connection to a backend. It carries one stream at a time, and is that stream.
class BackendConnection final : public Connection, Stream, Channel::Handler, Parser::BodySink {
 public:
  explicit BackendConnection(Pool& pool);

  StreamPtr begin_stream(StreamHandler& handler);
  [[nodiscard]] bool backend_has_closed() const { return channel_.peer_has_closed(); }
  void close_lingering();

 private:
  enum class State : uint8_t {
    connecting,
    idle,
    awaiting,  // No byte of the response has come.
    receiving,
    received,
    tunnel,
    closed,
  };

  // Stream
  void send_head(const Head& head) override;
  void send_data(std::string_view data) override { writer_.write_data(data); }
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override;
  [[nodiscard]] Duration time_stalled() const override { return channel_.time_stalled(); }
  void pause() override { channel_.pause(); }
  void resume() override { channel_.resume(); }
  Socket* splice_sink() override { return writer_.splice_sink(); }
  void close() override;

  // Channel::Handler
  void on_connected() override;
  size_t on_bytes(std::string_view bytes) override;
  Channel::Splice splice_target() override;
  void on_spliced(size_t bytes) override;
  void on_input_end() override;
  void on_sent() override;
  void on_send_failed() override;
  void on_error(const Channel::Error& error) override;

  // Parser::BodySink
  void on_body(std::string_view data) override;

  void receive_head();
  void receive_end(bool more_follows);
  void on_timeout();
  void lose(std::string_view cause) { lose(loss(), cause); }
  void lose(ResetReason how, std::string_view cause);
  void abandon();
  void retire();
  [[nodiscard]] ResetReason loss() const;
  [[nodiscard]] bool nothing_sent() const { return channel_.bytes_sent() == sent_before_stream_; }

  Pool& pool_;
  Link link_;
  Channel& channel_;  // Stays valid after the link is handed on, until this is destroyed.
  Parser parser_;
  Writer writer_{channel_};
  Timer timer_;
  StreamHandler* handler_ = nullptr;
  uint64_t sent_before_stream_ = 0;
  State state_ = State::connecting;
  bool reused_ = false;
  bool reusable_ = true;
  bool request_ended_ = false;
  bool wants_upgrade_ = false;
  bool interim_ = false;
};

}  // namespace rouse::proxy::http1
