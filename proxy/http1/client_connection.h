#pragma once

#include <cstdint>
#include <optional>

#include "proxy/http/stream.h"
#include "proxy/http1/parser.h"
#include "proxy/http1/writer.h"
#include "proxy/transport/connection.h"
#include "proxy/transport/listener_context.h"

namespace rouse::proxy::http1 {

// An HTTP/1.x connection from a client. It carries one stream at a time, and is that stream;
// pipelined requests wait unparsed.
class ClientConnection final : public Connection, Stream, Channel::Handler, Parser::BodySink {
 public:
  ClientConnection(ListenerContext& listener, Link link, ClientInfo client_info);

  void drain(Drain cause) override;
  [[nodiscard]] Holding holding() const override;
  void shed() override;

 private:
  enum class Input : uint8_t {
    fresh,  // No byte of the first request has come.
    idle,   // The same for a later one.
    head,
    body,      // Without a handler, the rest of a body is read and dropped.
    complete,  // Waiting for the response to be sent, or for the client to take it.
    tunnel,
    closed,
  };
  // What the client waits to hear before it sends more.
  enum class Expectation : uint8_t { none, continuation, upgrade };
  enum class Response : uint8_t { none, framed, until_close, ended, discarded };
  // What becomes of the connection after this stream.
  enum class Fate : uint8_t { next_request, close };

  // Stream
  void send_head(const Head& head) override;
  void send_data(std::string_view data) override { writer_.write_data(data); }
  void send_end(const Fields& trailers) override;
  [[nodiscard]] bool full() const override { return channel_.full(); }
  [[nodiscard]] size_t unsent() const override { return channel_.undelivered(); }
  [[nodiscard]] bool flushed() const override { return channel_.delivered(); }
  void set_send_timeout(Duration timeout) override { link_.send_timeout = timeout; }
  void discard_output() override { response_ = Response::discarded; }
  [[nodiscard]] uint64_t bytes_moved() const override { return channel_.bytes_moved(); }
  [[nodiscard]] Duration time_stalled() const override { return channel_.time_stalled(); }
  void pause() override { channel_.pause(); }
  void resume() override;
  Socket* splice_sink() override { return writer_.splice_sink(); }
  void close() override;

  // Channel::Handler
  size_t on_bytes(std::string_view bytes) override;
  Channel::Splice splice_target() override;
  void on_spliced(size_t bytes) override;
  void on_input_end() override;
  void on_hangup() override;
  void on_sent() override;
  void on_send_failed() override { abandon(); }
  void on_error(const Channel::Error& /*error*/) override { abandon(); }

  // Parser::BodySink
  void on_body(std::string_view data) override;

  void begin_request();
  void end_request();
  void reject(unsigned status, std::string_view cause);
  void open_stream();
  void await_request();
  [[nodiscard]] bool awaits_head() const { return input_ <= Input::head; }
  void on_timeout();
  void on_idle_timeout();
  void close_lingering(Linger linger);
  void abandon(ResetReason reason = ResetReason::broken);
  void finish();

  ListenerContext& listener_;
  Link link_;
  Channel& channel_;  // Stays valid after the link is handed on, until this is destroyed.
  ClientInfo client_info_;
  Parser parser_;
  Writer writer_{channel_};
  Timer timer_;
  RequestHandler* handler_ = nullptr;
  Instant give_up_at_;  // On input that is being dropped.
  std::optional<Drain> drain_;
  Input input_ = Input::fresh;
  Expectation expectation_ = Expectation::none;
  Response response_ = Response::none;
  Fate fate_ = Fate::close;
  // Of the request, which the framing of its response depends on.
  Version version_ = Version::http11;
  bool is_head_ = false;
};

}  // namespace rouse::proxy::http1
