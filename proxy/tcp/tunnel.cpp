#include "proxy/tcp/tunnel.h"

#include <algorithm>
#include <optional>

#include "config/model/config.h"

namespace rouse::proxy::tcp {

void Tunnel::send_end(const Fields& /*trailers*/) {
  ended_ = true;
  link_.channel->end_output();
}

void Tunnel::close() {
  handler_ = nullptr;
  if (ended_) {
    connections_.close_lingering(std::move(link_), timeout_, Linger::yes);
  } else {
    link_.channel->reset_on_close();
    link_.channel->close();
  }
  connections_.retire(*this);
}

size_t Tunnel::on_bytes(std::string_view bytes) {
  note_read(bytes.size());
  handler_->on_data(bytes);
  return bytes.size();
}

// A short read in a run of long ones is mostly the end of one message, or the head of the next.
void Tunnel::note_read(size_t bytes) { expected_read_ = std::max(bytes, expected_read_ / 2); }

// Small messages are cheaper to copy.
Channel::Splice Tunnel::splice_target() {
  constexpr size_t bulk = size_t{16} << 10;
  return {.sink = expected_read_ >= bulk ? handler_->splice_sink() : nullptr,
          .limit = Channel::Splice::unknown};
}

void Tunnel::on_spliced(size_t bytes) {
  note_read(bytes);
  handler_->on_data_spliced(bytes);
}

void Tunnel::on_sent() {
  if (!full()) {
    handler_->on_writable();
  }
}

void Tunnel::reset(ResetReason reason, std::string_view cause) {
  ended_ = false;
  handler_->on_reset(reason, cause);
}

ClientTunnel::ClientTunnel(ListenerContext& listener, Link link, ClientInfo client_info,
                           std::string_view server_name)
    : Tunnel(listener.connections(), listener.config().timeouts.client_idle),
      listener_(listener),
      client_info_(std::move(client_info)),
      server_name_(server_name),
      begin_timer_(listener.loop(), [this] { begin(); }) {
  link_ = std::move(link);
  // The stream could end as soon as it begins, which must not be inside this constructor.
  link_.channel->set_handler(*this);
  link_.channel->pause();
  begin_timer_.start_soon();
}

// Until it has a handler it cannot be shed.
Holding ClientTunnel::holding() const {
  return {.client = client_info_.ip,
          .bytes = handler_ != nullptr
                       ? link_.channel->buffered_bytes() + request_handler_->buffered_bytes()
                       : 0};
}

void ClientTunnel::begin() {
  link_.channel->resume();
  handler_ = request_handler_ = &listener_.acceptor().accept(StreamPtr(this), client_info_);
  handler_->on_head({.version = Version::tcp, .authority = server_name_, .upgrade = "tcp"});
}

// The end of a TLS handshake may leave, or fail to, before the tunnel has begun.
void ClientTunnel::on_sent() {
  if (!begin_timer_.running()) {
    Tunnel::on_sent();
  }
}

void ClientTunnel::break_off(std::string_view cause) {
  if (begin_timer_.running()) {
    begin_timer_.stop();
    close();
  } else {
    reset(ResetReason::broken, cause);
  }
}

// A refusal has words only for HTTP. Here it is a reset.
void ClientTunnel::send_data(std::string_view data) {
  if (accepted_) {
    Tunnel::send_data(data);
  }
}

void ClientTunnel::send_end(const Fields& trailers) {
  if (accepted_) {
    Tunnel::send_end(trailers);
  }
}

size_t ClientTunnel::on_bytes(std::string_view bytes) {
  has_spoken_ = true;
  return Tunnel::on_bytes(bytes);
}

// A held client that has said something may be waiting for the answer. One that has said nothing,
// or only the start of a TLS handshake, has left.
void ClientTunnel::on_input_end() {
  const bool is_passed_through = !server_name_.empty() && !client_info_.secure;
  if (!accepted_ && (!has_spoken_ || is_passed_through)) {
    request_handler_->on_hangup();
  }
  if (handler_ != nullptr) {
    Tunnel::on_input_end();
  }
}

StreamPtr BackendTunnel::open(const Dialer& dialer, StreamHandler& handler) {
  return StreamPtr(&dialer.context.connections.add<BackendTunnel>(dialer, handler));
}

BackendTunnel::BackendTunnel(const Dialer& dialer, StreamHandler& handler)
    : Tunnel(dialer.context.connections, dialer.timeouts.stream_idle),
      timer_(dialer.context.connections.loop(), [this] { on_timer(); }) {
  handler_ = &handler;
  link_ = dialer.dial(*this, std::nullopt);
  timer_.start(dialer.timeouts.connect);
}

void BackendTunnel::close() {
  timer_.stop();
  Tunnel::close();
}

void BackendTunnel::on_connected() {
  connected_ = true;
  handler_->on_writable();
}

void BackendTunnel::on_timer() {
  if (connected_) {
    handler_->on_head({.version = Version::tcp, .status = 101, .upgrade = "tcp"});
  } else {
    reset(ResetReason::unreachable, "no answer within timeouts.connect");
  }
}

void BackendTunnel::on_input_end() {
  Tunnel::on_input_end();
  if (handler_ != nullptr && link_.channel->send_failed()) {
    on_send_failed();
  }
}

// Until its input has ended, reading tells of the failure, after all that came before it.
void BackendTunnel::on_send_failed() {
  if (link_.channel->input_ended()) {
    reset(ResetReason::broken, "it reset the connection");
  }
}

void BackendTunnel::on_error(const Channel::Error& error) {
  reset(connected_ ? ResetReason::broken : reset_reason_of_dialling(error), error.cause);
}

}  // namespace rouse::proxy::tcp
