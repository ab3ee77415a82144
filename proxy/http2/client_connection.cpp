#include "proxy/http2/client_connection.h"

#include <fmt/core.h>

#include "config/model/config.h"
#include "proxy/http2/client_stream.h"

namespace rouse::proxy::http2 {
namespace {

constexpr uint32_t streams_per_client = 256;

}  // namespace

ClientConnection::ClientConnection(ListenerContext& listener, Link link, ClientInfo client_info)
    : Session(listener.connections(), Role::server, listener.config().limits.header_bytes),
      listener_(listener),
      client_info_(std::move(client_info)),
      guard_(listener.loop().now()),
      idle_timer_(listener.loop(), [this] { on_idle_timeout(); }),
      goaway_timer_(listener.loop(), [this] { refuse_new_streams(NGHTTP2_NO_ERROR); }) {
  adopt(std::move(link));
  channel().set_handler(*this);
  send_settings({{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, streams_per_client},
                 {NGHTTP2_SETTINGS_ENABLE_CONNECT_PROTOCOL, 1},
                 // Nothing here uses the priority tree, and keeping it costs time on every frame.
                 {NGHTTP2_SETTINGS_NO_RFC7540_PRIORITIES, 1}});
  idle_timer_.start(listener.config().timeouts.request_head);
}

void ClientConnection::drain(Drain cause) {
  if (cause == Drain::crowding) {
    set_send_timeout({});
  }
  if (goaway_ >= Goaway::announced) {
    return;
  }
  if (fresh() && cause != Drain::urgent) {
    goaway_ = Goaway::after_first_stream;
    return;
  }
  if (cause == Drain::crowding && !in_use()) {
    listener_.note_cut(Cut::connections, "an idle connection", client_info_);
  }
  announce_goaway();
}

Holding ClientConnection::holding() const {
  Holding holding{.client = client_info_.ip, .bytes = channel().buffered_bytes() + pooled_bytes()};
  streams_.for_each([&holding](const Stream& stream) { holding.bytes += stream.buffered_bytes(); });
  return holding;
}

void ClientConnection::shed() {
  channel().reset_on_close();
  finish({.cause = "it was shed", .of_shortage = true}, std::nullopt);
}

void ClientConnection::retire(Stream& stream) {
  static_cast<ClientStream&>(stream).on_retired();
  Session::retire(stream);
}

// Requests may be on their way, so the last stream is named only after a round trip
// (RFC 9113, 6.8).
void ClientConnection::announce_goaway() {
  if (goaway_ < Goaway::announced) {
    goaway_ = Goaway::announced;
    nghttp2_submit_shutdown_notice(nghttp2());
    flush_soon();
    goaway_timer_.start(drain_grace);
  }
}

void ClientConnection::refuse_new_streams(uint32_t error) {
  goaway_ = Goaway::final;
  goaway_timer_.stop();
  nghttp2_submit_goaway(nghttp2(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(nghttp2()), error, nullptr, 0);
  flush_soon();
}

size_t ClientConnection::on_bytes(std::string_view bytes) {
  guard_.note_time(listener_.loop().now());
  std::pair<StreamIds::Fault, uint32_t> worst{};
  for (std::string_view rest = bytes; const auto frame = frames_.next(rest);) {
    guard_.note_received(*frame);
    if (const auto fault = stream_ids_.check(*frame); fault > worst.first) {
      worst = {fault, frame->stream};
    }
  }
  if (!guard_.flooding()) {
    Session::on_bytes(bytes);
  }
  if (finished()) {
    return bytes.size();
  }
  if (guard_.flooding()) {
    cut_off_flood();
    end();
  } else if (guard_.overdrawn() && goaway_ != Goaway::final) {
    refuse_new_streams(NGHTTP2_ENHANCE_YOUR_CALM);
  } else if (worst.first != StreamIds::Fault::none) {
    answer_fault(worst.first, worst.second);
  }
  return bytes.size();
}

// nghttp2 has ignored the frame, so the other streams may finish.
void ClientConnection::answer_fault(StreamIds::Fault fault, uint32_t id) {
  using enum StreamIds::Fault;
  const auto stream = static_cast<int32_t>(id);
  if (goaway_ == Goaway::final ||
      (fault != protocol_error && nghttp2_session_find_stream(nghttp2(), stream) != nullptr)) {
    return;  // nghttp2 judges the frames of a stream that it still has.
  }
  if (fault == data_after_end) {
    nghttp2_submit_rst_stream(nghttp2(), NGHTTP2_FLAG_NONE, stream, NGHTTP2_STREAM_CLOSED);
  } else {
    refuse_new_streams(fault == protocol_error ? NGHTTP2_PROTOCOL_ERROR : NGHTTP2_STREAM_CLOSED);
  }
}

void ClientConnection::on_sent() {
  Session::on_sent();
  streams_.for_each(
      [](Stream& stream) { static_cast<ClientStream&>(stream).on_connection_sent(); });
}

// One read can hold hundreds of these, so the verdict does not wait for its end.
void ClientConnection::note_oversized_block() {
  guard_.note_oversized_block();
  if (guard_.flooding()) {
    cut_off_flood();
  }
}

void ClientConnection::cut_off_flood() {
  listener_.warn(fmt::format("closed a connection from {}, which floods it with HTTP/2 frames",
                             client_info_.text));
  nghttp2_session_terminate_session(nghttp2(), NGHTTP2_ENHANCE_YOUR_CALM);
}

Stream* ClientConnection::on_new_stream(int32_t id) {
  // nghttp2 takes streams until the GOAWAY has left, which will call this one unprocessed.
  if (goaway_ == Goaway::final) {
    return nullptr;
  }
  if (goaway_ == Goaway::after_first_stream) {
    announce_goaway();
  }
  Stream& stream = streams_.add<ClientStream>(*this, id);
  nghttp2_session_set_stream_user_data(nghttp2(), id, &stream);
  // Responses take turns unless the client asks otherwise. By default the oldest would go first,
  // and one that never ends would starve the rest.
  constexpr nghttp2_extpri in_turn{.urgency = NGHTTP2_EXTPRI_DEFAULT_URGENCY, .inc = 1};
  nghttp2_session_change_extpri_stream_priority(nghttp2(), id, &in_turn, 0);
  if (!in_use()) {
    idle_timer_.start(listener_.config().timeouts.request_head);
  }
  return &stream;
}

RequestHandler& ClientConnection::accept(Stream& stream) {
  return listener_.acceptor().accept(StreamPtr(&stream), client_info_);
}

void ClientConnection::on_unused() { idle_timer_.start(listener_.config().timeouts.client_idle); }

// While a stream is in use its handler keeps the time, and this timer is left to run out.
void ClientConnection::on_idle_timeout() {
  if (in_use()) {
    return;
  }
  // A client that is still taking its last response from the kernel is not idle.
  if (const Duration left = channel().time_left(std::max(close_timeout(), send_timeout()));
      left > 0s) {
    idle_timer_.start(std::min(left, close_timeout()));
    return;
  }
  if (fresh() && goaway_ < Goaway::announced) {
    listener_.note_cut(Cut::request_head, "a connection without a request", client_info_);
  } else if (!streams_.empty()) {
    listener_.note_cut(Cut::client_idle, "a connection with an unfinished stream", client_info_);
  }
  if (goaway_ < Goaway::announced && streams_.empty()) {
    announce_goaway();
    idle_timer_.start(2 * drain_grace);
  } else {
    end();
  }
}

void ClientConnection::on_finishing() {
  idle_timer_.stop();
  goaway_timer_.stop();
}

void ClientConnection::reset(Stream& stream, const Channel::Error& error) {
  stream.reset(error.of_shortage ? ResetReason::shortage : ResetReason::broken, error.cause);
}

Duration ClientConnection::close_timeout() const { return listener_.config().timeouts.client_idle; }

}  // namespace rouse::proxy::http2
