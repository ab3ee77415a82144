#include "proxy/http1/backend_connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <system_error>

namespace rouse::proxy::http1 {

Pool::~Pool() {
  while (!idle_.empty()) {
    idle_.front()->finish();
  }
}

StreamPtr Pool::open(StreamHandler& handler, bool fresh) {
  if (fresh || idle_.empty()) {
    return context_.connections.add<BackendConnection>(*this).begin_stream(handler);
  }
  BackendConnection* connection = idle_.back();
  idle_.pop_back();
  return connection->begin_stream(handler);
}

BackendConnection::BackendConnection(Pool& pool)
    : pool_(pool),
      roster_(pool.context_.connections),
      socket_(pool.context_.loop, pool.address_, *this),
      parser_(HTTP_RESPONSE, pool.context_.header_bytes, *this),
      timer_(pool.context_.loop, [this] { on_timeout(); }) {
  timer_.start(pool.service_.timeouts.connect);
}

StreamPtr BackendConnection::begin_stream(StreamHandler& handler) {
  handler_ = &handler;
  request_ended_ = false;
  sent_before_stream_ = socket_.bytes_sent();
  if (state_ == State::idle) {
    state_ = State::awaiting;
    reused_ = true;
  }
  return StreamPtr(this);
}

void BackendConnection::on_connected() {
  state_ = State::awaiting;
  handler_->on_drained();
}

void BackendConnection::send_head(const Head& head) {
  wants_upgrade_ = !head.upgrade.empty();
  request_ended_ = wants_upgrade_;
  parser_.expect_no_body(head.method == "HEAD");
  writer_.write_request(head, pool_.host_);
}

void BackendConnection::send_end(const Fields& trailers) {
  request_ended_ = true;
  if (state_ == State::tunnel) {
    socket_.end_output();
  } else {
    writer_.write_end(trailers);
  }
}

void BackendConnection::on_sent() {
  if (handler_ != nullptr && !socket_.full()) {
    handler_->on_drained();
  } else if (state_ == State::finishing && socket_.flushed()) {
    finish();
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

void BackendConnection::receive_head() {
  Head head = parser_.take_head();
  interim_ = head.interim();
  if (head.status == 101) {
    if (!wants_upgrade_ || head.upgrade.empty()) {
      lose("it switched to a protocol that was not asked for");
      return;
    }
    state_ = State::tunnel;
    request_ended_ = reusable_ = false;
  } else if (!interim_) {
    // A backend that refuses an upgrade may have stopped reading HTTP all the same.
    reusable_ = reusable_ && parser_.keep_alive() && !wants_upgrade_;
  }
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
  } else if (state_ == State::receiving && parser_.ends_at_eof()) {
    receive_end(false);
  } else {
    lose(state_ == State::receiving ? "it closed the connection in mid-response"
                                    : "it closed the connection without an answer");
  }
}

void BackendConnection::on_error(int error) { lose(std::generic_category().message(error)); }

// While a stream is under way its handler keeps the time, and this timer is left to run out.
void BackendConnection::on_timeout() {
  if (state_ == State::connecting) {
    lose("no answer within timeouts.connect");
  } else if (handler_ == nullptr) {
    finish();
  }
}

void BackendConnection::lose(std::string_view cause) {
  const Loss how = loss();
  finish();
  if (handler_ != nullptr) {
    handler_->on_lost(how, cause);
  }
}

Loss BackendConnection::loss() const {
  if (nothing_sent()) {
    return reused_ ? Loss::unsent : Loss::unreachable;
  }
  return reused_ && state_ == State::awaiting ? Loss::stale : Loss::broken;
}

void BackendConnection::close() {
  handler_ = nullptr;
  const bool whole = request_ended_ && (state_ == State::received || state_ == State::tunnel);
  const Duration keepalive = pool_.service_.timeouts.backend_keepalive;
  if (whole && !socket_.flushed()) {
    // The backend has answered, and the last of the request is still on its way.
    state_ = State::finishing;
    timer_.start(pool_.service_.timeouts.connect);
  } else if (whole && reusable_ && keepalive > 0s) {
    state_ = State::idle;
    pool_.idle_.push_back(this);
    timer_.start(keepalive);
    socket_.resume();
  } else {
    if (state_ == State::tunnel && !whole) {
      socket_.reset_on_close();
    }
    finish();
  }
}

void BackendConnection::finish() {
  if (state_ == State::idle) {
    pool_.idle_.erase(std::ranges::find(pool_.idle_, this));
  }
  if (std::exchange(state_, State::closed) != State::closed) {
    timer_.stop();
    socket_.close();
    roster_.retire(*this);
  }
}

}  // namespace rouse::proxy::http1
