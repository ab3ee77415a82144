#pragma once

#include <cstdint>
#include <deque>
#include <string>

#include "base/socket.h"
#include "config/model.h"
#include "proxy/backend_pool.h"
#include "proxy/http1/parser.h"
#include "proxy/http1/writer.h"

namespace rouse::proxy::http1 {

class BackendConnection;

class Pool final : public BackendPool {
 public:
  Pool(const PoolContext& context, const config::Service& service, const SocketAddress& address)
      : context_(context), service_(service), address_(address), host_(address.text()) {}
  ~Pool() override;

  StreamPtr open(StreamHandler& handler, bool fresh) override;

 private:
  friend class BackendConnection;
  PoolContext context_;
  const config::Service& service_;
  SocketAddress address_;
  std::string host_;
  // The latest is used first, so that those which are not needed expire.
  std::deque<BackendConnection*> idle_;
};

// An HTTP/1.1 connection to a backend. It carries one stream at a time, and is that stream.
class BackendConnection final : public proxy::BackendConnection,
                                Stream,
                                Socket::Handler,
                                Parser::BodySink {
 public:
  explicit BackendConnection(Pool& pool);

  StreamPtr begin_stream(StreamHandler& handler);
  void finish();

 private:
  enum class State : uint8_t {
    connecting,
    idle,
    awaiting,  // No byte of the response has come.
    receiving,
    received,
    tunnel,
    finishing,  // The stream has gone, and perhaps the pool, but output is left.
    closed,
  };

  // Stream
  void send_head(const Head& head) override;
  void send_data(std::string_view data) override { writer_.write_data(data); }
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override { return state_ == State::connecting || socket_.full(); }
  void pause() override { socket_.pause(); }
  void resume() override { socket_.resume(); }
  void close() override;

  // Socket::Handler
  void on_connected() override;
  size_t on_bytes(std::string_view bytes) override;
  void on_input_end() override;
  void on_sent() override;
  void on_send_failed() override { reusable_ = false; }
  void on_error(int error) override;

  // Parser::BodySink
  void on_body(std::string_view data) override;

  void receive_head();
  void receive_end(bool more_follows);
  void on_timeout();
  void lose(std::string_view cause);
  [[nodiscard]] Loss loss() const;
  [[nodiscard]] bool nothing_sent() const { return socket_.bytes_sent() == sent_before_stream_; }

  Pool& pool_;
  Roster<proxy::BackendConnection>& roster_;
  Socket socket_;
  Parser parser_;
  Writer writer_{socket_};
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
