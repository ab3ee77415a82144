#pragma once

#include <string_view>

#include "proxy/http/stream.h"
#include "proxy/transport/backend_pool.h"
#include "proxy/transport/connection.h"
#include "proxy/transport/listener_context.h"

// A plain connection as a stream. It looks like an upgrade that always succeeds, so it is held,
// counted, timed and logged by the same code as a request.
namespace rouse::proxy::tcp {

class Tunnel : public Connection, protected Stream, protected Channel::Handler {
 protected:
  Tunnel(Connections& connections, Duration timeout)
      : connections_(connections), timeout_(timeout) {}

  // Stream
  void send_data(std::string_view data) override { link_.channel->write(data); }
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override {
    return link_.channel->full() || link_.channel->send_failed();
  }
  [[nodiscard]] size_t unsent() const override { return link_.channel->undelivered(); }
  [[nodiscard]] bool flushed() const override { return link_.channel->delivered(); }
  void set_send_timeout(Duration timeout) override { link_.send_timeout = timeout; }
  void discard_output() override { ended_ = false; }
  [[nodiscard]] uint64_t bytes_moved() const override { return link_.channel->bytes_moved(); }
  [[nodiscard]] Duration time_stalled() const override { return link_.channel->time_stalled(); }
  void pause() override { link_.channel->pause(); }
  void resume() override { link_.channel->resume(); }
  Socket* splice_sink() override { return link_.channel->plain(); }
  void close() override;

  // Channel::Handler
  size_t on_bytes(std::string_view bytes) override;
  Channel::Splice splice_target() override;
  void on_spliced(size_t bytes) override;
  void on_input_end() override { handler_->on_end({}); }
  void on_sent() override;
  void on_error(const Channel::Error& error) override { reset(ResetReason::broken, error.cause); }

  void reset(ResetReason reason, std::string_view cause);

  Connections& connections_;
  Link link_;
  StreamHandler* handler_ = nullptr;

 private:
  void note_read(size_t bytes);

  Duration timeout_;
  size_t expected_read_ = 0;
  bool ended_ = false;
};

class ClientTunnel final : public Tunnel {
 public:
  // `server_name` is that of a TLS connection, which is passed through unless the client is
  // `secure`.
  ClientTunnel(ListenerContext& listener, Link link, ClientInfo client_info,
               std::string_view server_name);

  [[nodiscard]] Holding holding() const override;
  void shed() override { reset(ResetReason::shortage, "it was shed"); }

 private:
  void send_head(const Head& head) override { accepted_ = head.status == 101; }
  void send_data(std::string_view data) override;
  void send_end(const Fields& trailers) override;
  size_t on_bytes(std::string_view bytes) override;
  void on_input_end() override;
  void on_sent() override;
  void on_send_failed() override { break_off("the client's connection broke"); }
  void on_error(const Channel::Error& error) override { break_off(error.cause); }

  void begin();
  void break_off(std::string_view cause);

  ListenerContext& listener_;
  ClientInfo client_info_;
  RequestHandler* request_handler_ = nullptr;
  Text server_name_;
  Timer begin_timer_;
  bool accepted_ = false;
  bool has_spoken_ = false;
};

class BackendTunnel final : public Tunnel {
 public:
  static StreamPtr open(const Dialer& dialer, StreamHandler& handler);
  BackendTunnel(const Dialer& dialer, StreamHandler& handler);

 private:
  void send_head(const Head& /*head*/) override { timer_.start_soon(); }
  [[nodiscard]] bool full() const override { return !connected_ || Tunnel::full(); }
  void close() override;
  void on_connected() override;
  void on_input_end() override;
  void on_send_failed() override;
  void on_error(const Channel::Error& error) override;

  void on_timer();

  Timer timer_;
  bool connected_ = false;
};

}  // namespace rouse::proxy::tcp
