#include "proxy/http1/client_connection.h"

namespace rouse::proxy::http1 {
namespace {

// Closing with input unread sends a reset, which can destroy a response that the client has not
// read yet. So input is dropped until the client stops sending, within these bounds.
constexpr Duration linger_silence = 2s;
constexpr Duration longest_linger = 30s;

// At shutdown a request may already be on its way over an idle connection.
constexpr Duration drain_grace = 500ms;

}  // namespace

ClientConnection::ClientConnection(Server& server, Descriptor socket, Peer peer, Quota::Share place)
    : server_(server),
      place_(std::move(place)),
      peer_(std::move(peer)),
      socket_(server.loop(), std::move(socket), *this),
      parser_(HTTP_REQUEST, server.config().limits.header_bytes, *this),
      timer_(server.loop(), [this] { on_timeout(); }) {
  timer_.start(server.config().timeouts.request_head);
}

void ClientConnection::drain() {
  draining_ = true;
  if (input_ == Input::head && !head_begun_) {
    timer_.start(drain_grace);
  }
}

size_t ClientConnection::on_bytes(std::string_view bytes) {
  if (input_ == Input::tunnel) {
    handler_->on_data(bytes);
    return bytes.size();
  }
  std::string_view rest = bytes;
  bool starved = false;
  while (!starved && (input_ == Input::body || (input_ == Input::head && !rest.empty()))) {
    switch (parser_.parse(rest)) {
      case Parser::Event::head:
        begin_request();
        break;
      case Parser::Event::end:
        end_request();
        break;
      case Parser::Event::invalid:
        reject(parser_.fault().status, parser_.fault().cause);
        break;
      case Parser::Event::need_more:
        starved = true;
        break;
    }
  }
  if (input_ == Input::head && parser_.in_message() && !std::exchange(head_begun_, true)) {
    timer_.start(server_.config().timeouts.request_head);
  } else if (input_ == Input::closing) {
    if (socket_.flushed()) {
      continue_closing();
    }
    rest = {};
  }
  return bytes.size() - rest.size();
}

void ClientConnection::begin_request() {
  Head head = parser_.take_head();
  input_ = Input::body;
  version_ = head.version;
  keep_alive_ = parser_.keep_alive();
  wants_upgrade_ = !head.upgrade.empty();
  wants_continue_ = head.has_body && head.fields.find(FieldKind::expect);
  open_stream();
  handler_->on_head(std::move(head));
}

void ClientConnection::open_stream() {
  head_begun_ = false;
  response_ = Response::none;
  handler_ = &server_.acceptor().accept(StreamPtr(this), peer_);
}

void ClientConnection::on_body(std::string_view data) {
  wants_continue_ = false;
  if (handler_ != nullptr) {
    handler_->on_data(data);
  } else if (input_ == Input::body) {
    timer_.start_at(
        std::min(give_up_at_, after(server_.loop().now(), server_.config().timeouts.request_head)));
  }
}

void ClientConnection::end_request() {
  Fields trailers = parser_.take_trailers();
  if (input_ != Input::body) {
    return;
  }
  input_ = Input::complete;
  socket_.pause();
  if (handler_ == nullptr) {
    await_request();
    return;
  }
  if (!wants_upgrade_) {
    handler_->on_end(std::move(trailers));
  }
  if (socket_.hung_up()) {
    on_hangup();
  }
}

void ClientConnection::reject(unsigned status, std::string_view cause) {
  keep_alive_ = false;
  if (input_ == Input::head) {
    version_ = Version::http11;
    input_ = Input::body;
    open_stream();
  }
  if (handler_ != nullptr) {
    handler_->on_invalid(status, cause);
  } else if (input_ == Input::body) {
    begin_closing(true);
  }
}

void ClientConnection::send_head(const Head& head) {
  if (head.interim()) {
    wants_continue_ = wants_continue_ && head.status != 100;
    if (version_ != Version::http10) {
      writer_.write_response(head, version_, keep_alive_);
    }
    return;
  }
  response_ = Response::begun;
  ends_by_closing_ = head.status == 101 || Writer::ends_by_closing(head, version_);
  // A client that was never told to continue may or may not send its body now.
  keep_alive_ = keep_alive_ && !draining_ && !ends_by_closing_ && !wants_continue_;
  writer_.write_response(head, version_, keep_alive_);
  if (head.status == 101) {
    input_ = Input::tunnel;
    socket_.resume();
  }
}

void ClientConnection::send_end(const Fields& trailers) {
  response_ = Response::ended;
  writer_.write_end(trailers);
  if (ends_by_closing_) {
    socket_.end_output();
  }
}

void ClientConnection::resume() {
  if (input_ != Input::complete) {
    socket_.resume();
  }
}

void ClientConnection::close() {
  handler_ = nullptr;
  if (input_ == Input::closed) {
    return;
  }
  if (response_ == Response::begun && ends_by_closing_) {
    socket_.reset_on_close();
    finish();
  } else if (response_ != Response::ended || !keep_alive_) {
    const bool client_is_done = input_ == Input::complete && !parser_.keep_alive();
    begin_closing(!client_is_done);
  } else if (input_ == Input::body) {
    give_up_at_ = server_.loop().now() + longest_linger;
    timer_.start(std::min(longest_linger, server_.config().timeouts.request_head));
    socket_.resume();
  } else {
    await_request();
  }
}

void ClientConnection::await_request() {
  timer_.start(draining_ && !socket_.full() ? drain_grace : server_.config().timeouts.client_idle);
  if (!socket_.full()) {
    input_ = Input::head;
    socket_.resume();
  }
}

void ClientConnection::on_sent() {
  if (handler_ != nullptr) {
    if (!socket_.full()) {
      handler_->on_drained();
    }
  } else if (input_ == Input::closing) {
    continue_closing();
  } else if (input_ == Input::complete) {
    await_request();
  }
}

void ClientConnection::on_hangup() {
  if (handler_ != nullptr && input_ != Input::tunnel) {
    handler_->on_hangup();
  }
}

void ClientConnection::on_input_end() {
  if (handler_ == nullptr) {
    begin_closing(false);
  } else if (input_ == Input::tunnel) {
    handler_->on_end({});
  } else {
    keep_alive_ = false;
    handler_->on_lost(Loss::broken, "the client closed before the end of its request");
  }
}

// While a stream is open its handler keeps the time, and this timer is left to run out.
void ClientConnection::on_timeout() {
  if (handler_ != nullptr) {
    return;
  }
  if (input_ == Input::head && head_begun_) {
    reject(408, "the head did not arrive within timeouts.request_head");
  } else if (input_ == Input::head || input_ == Input::body) {
    begin_closing(false);
  } else {
    finish();
  }
}

void ClientConnection::begin_closing(bool linger) {
  input_ = Input::closing;
  lingering_ = linger;
  give_up_at_ = server_.loop().now() + longest_linger;
  socket_.resume();
  socket_.end_output();
  continue_closing();
}

void ClientConnection::continue_closing() {
  if (!socket_.flushed()) {
    timer_.start(server_.config().timeouts.client_idle);
  } else if (lingering_ && !socket_.input_ended()) {
    timer_.start_at(std::min(give_up_at_, server_.loop().now() + linger_silence));
  } else {
    finish();
  }
}

void ClientConnection::abandon() {
  finish();
  if (handler_ != nullptr) {
    handler_->on_lost(Loss::broken, "the client's connection broke");
  }
}

void ClientConnection::finish() {
  if (std::exchange(input_, Input::closed) != Input::closed) {
    timer_.stop();
    socket_.close();
    server_.retire(*this);
  }
}

}  // namespace rouse::proxy::http1
