#include "proxy/http1/backend_connection.h"

#include <fmt/core.h>

#include <algorithm>

namespace rouse::proxy::http1 {

Pool::~Pool() {
  while (!idle_.empty()) {
    idle_.front()->close_lingering();
  }
}

StreamPtr Pool::open(const Head& /*request*/, StreamHandler& handler, Reuse reuse) {
  while (reuse == Reuse::if_still_open && !idle_.empty() && idle_.back()->backend_has_closed()) {
    idle_.back()->close_lingering();
  }
  if (reuse == Reuse::never || idle_.empty()) {
    return dialer_.connections.add<BackendConnection>(*this).begin_stream(handler);
  }
  BackendConnection* connection = idle_.back();
  idle_.pop_back();
  return connection->begin_stream(handler);
}

BackendConnection::BackendConnection(Pool& pool)
    : pool_(pool),
      link_(pool.dialer_.dial(*this, config::Protocol::http1)),
      channel_(*link_.channel),
      parser_(HTTP_RESPONSE, pool.dialer_.header_bytes, *this),
      timer_(pool.dialer_.connections.loop(), [this] { on_timeout(); }) {
  timer_.start(pool.dialer_.timeouts.connect);
}

StreamPtr BackendConnection::begin_stream(StreamHandler& handler) {
  handler_ = &handler;
  request_ended_ = false;
  sent_before_stream_ = channel_.bytes_sent();
  if (state_ == State::idle) {
    state_ = State::awaiting;
    reused_ = true;
  }
  return StreamPtr(this);
}

void BackendConnection::on_connected() {
  state_ = State::awaiting;
  handler_->on_writable();
}

void BackendConnection::send_head(const Head& head) {
  wants_upgrade_ = !head.upgrade.empty();
  request_ended_ = wants_upgrade_;
  parser_.expect_no_body(head.method == "HEAD");
  reusable_ = reusable_ && pool_.dialer_.timeouts.backend_keepalive > 0s;
  writer_.write_request(head, pool_.host_, reusable_ || wants_upgrade_);
}

void BackendConnection::send_end(const Fields& trailers) {
  request_ended_ = true;
  if (state_ == State::tunnel) {
    channel_.end_output();
  } else {
    writer_.write_end(trailers);
  }
}

// An upload that cannot be sent is dropped, so that its client goes on to read the response. A
// tunnel's bytes have no end, and so must wait.
bool BackendConnection::full() const {
  return state_ == State::connecting || channel_.full() ||
         (state_ == State::tunnel && channel_.send_failed());
}

void BackendConnection::on_sent() {
  if (handler_ != nullptr && !full()) {
    handler_->on_writable();
  }
}

size_t BackendConnection::on_bytes(std::string_view bytes) {
  if (state_ == State::idle || state_ == State::received || nothing_sent()) {
    lose("it sent bytes that no request had asked for");
    return bytes.size();
  }
  if (state_ == State::awaiting) {
    state_ = State::receiving;
  }
  std::string_view rest = bytes;
  while (state_ == State::receiving) {
    switch (parser_.parse(rest)) {
      case Parser::Event::head:
        receive_head();
        break;
      case Parser::Event::end:
        receive_end(!rest.empty());
        break;
      case Parser::Event::invalid:
        lose(fmt::format("its response is malformed: {}", parser_.fault().cause));
        break;
      case Parser::Event::need_more:
        return bytes.size();
    }
  }
  if (state_ == State::tunnel && !rest.empty()) {
    handler_->on_data(rest);
  }
  return bytes.size();
}

Channel::Splice BackendConnection::splice_target() {
  const uint64_t left = state_ == State::receiving ? parser_.plain_body_left() : 0;
  return {.sink = left > 0 ? handler_->splice_sink() : nullptr, .limit = left};
}

void BackendConnection::on_spliced(size_t bytes) {
  handler_->on_data_spliced(bytes);
  if (parser_.skip_body(bytes) == Parser::Event::end) {
    receive_end(false);
  }
}

void BackendConnection::receive_head() {
  Head head = parser_.take_head();
  interim_ = head.interim();
  if (head.status == 101) {
    if (!wants_upgrade_ || head.upgrade.empty()) {
      lose("it switched to a protocol that was not asked for");
      return;
    }
    state_ = State::tunnel;
    request_ended_ = false;
  }
  // A backend that refuses an upgrade may have stopped reading HTTP all the same.
  reusable_ = reusable_ && parser_.keep_alive() && !wants_upgrade_;
  handler_->on_head(std::move(head));
}

void BackendConnection::on_body(std::string_view data) {
  if (handler_ != nullptr) {
    handler_->on_data(data);
  }
}

void BackendConnection::receive_end(bool more_follows) {
  Fields trailers = parser_.take_trailers();
  if (state_ == State::receiving && !interim_) {
    state_ = State::received;
    reusable_ = reusable_ && !more_follows;
    handler_->on_end(std::move(trailers));
  }
}

void BackendConnection::on_input_end() {
  reusable_ = false;
  if (state_ == State::tunnel) {
    handler_->on_end({});
    if (handler_ != nullptr && channel_.send_failed()) {
      on_send_failed();
    }
  } else if (state_ == State::receiving && parser_.ends_at_eof()) {
    receive_end(false);
  } else {
    lose(state_ == State::receiving ? "it closed the connection in mid-response"
                                    : "it closed the connection without an answer");
  }
}

// Until its input has ended, reading tells of the failure, after any response that came before it.
void BackendConnection::on_send_failed() {
  reusable_ = false;
  if (channel_.input_ended()) {
    lose("it reset the connection");
  }
}

void BackendConnection::on_error(const Channel::Error& error) {
  const bool tells_the_loss = error.of_protocol || state_ == State::connecting;
  lose(tells_the_loss ? reset_reason_of_dialling(error) : loss(), error.cause);
}

// While a stream is under way its handler keeps the time, and this timer is left to run out.
void BackendConnection::on_timeout() {
  if (state_ == State::connecting) {
    lose("no answer within timeouts.connect");
  } else if (handler_ == nullptr) {
    close_lingering();
  }
}

void BackendConnection::lose(ResetReason how, std::string_view cause) {
  abandon();
  if (handler_ != nullptr) {
    handler_->on_reset(how, cause);
  }
}

ResetReason BackendConnection::loss() const {
  if (nothing_sent()) {
    return reused_ ? ResetReason::unsent : ResetReason::unreachable;
  }
  return reused_ && state_ == State::awaiting ? ResetReason::stale : ResetReason::broken;
}

void BackendConnection::close() {
  handler_ = nullptr;
  const bool whole = request_ended_ && (state_ == State::received || state_ == State::tunnel);
  if (!whole) {
    if (state_ == State::tunnel) {
      channel_.reset_on_close();
    }
    abandon();
  } else if (reusable_ && channel_.flushed()) {
    state_ = State::idle;
    pool_.idle_.push_back(this);
    timer_.start(pool_.dialer_.timeouts.backend_keepalive);
    channel_.resume();
  } else {
    close_lingering();
  }
}

// The last of a request may still be on its way, and TLS has to say goodbye.
void BackendConnection::close_lingering() {
  const Dialer& dialer = pool_.dialer_;
  dialer.connections.close_lingering(std::move(link_), dialer.timeouts.connect, Linger::no);
  retire();
}

void BackendConnection::abandon() {
  if (state_ != State::closed) {
    channel_.close();
    retire();
  }
}

void BackendConnection::retire() {
  if (std::exchange(state_, State::closed) == State::idle) {
    pool_.idle_.erase(std::ranges::find(pool_.idle_, this));
  }
  timer_.stop();
  pool_.dialer_.connections.retire(*this);
}

}  // namespace rouse::proxy::http1
