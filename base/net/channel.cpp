#include "base/net/channel.h"

namespace rouse {

void Channel::set_handler(Handler& handler) {
  handler_ = &handler;
  resume();
}

void Channel::end_output() {
  if (output_state_ == Output::open) {
    output_state_ = Output::ending;
    flush_soon();
  }
}

void Channel::resume() {
  paused_ = false;
  if (!input_.empty()) {
    offer_again_ = true;
    deferred_flush_.start_soon();
  }
}

void Channel::close() {
  state_ = State::closed;
  deferred_flush_.stop();
  drop_output();
}

void Channel::offer(std::string_view fresh) {
  const Handler* offered_to = handler_;
  offer_again_ = false;
  if (input_.empty()) {
    input_.append(fresh.substr(handler_->on_bytes(fresh)));
  } else {
    input_.append(fresh);
    input_.consume(handler_->on_bytes(input_.view()));
  }
  offer_again_ = !input_.empty() && (offer_again_ || handler_ != offered_to);
  if (offer_again_) {
    deferred_flush_.start_soon();
  }
}

void Channel::end_input() {
  input_ended_ = hung_up_ = true;
  handler_->on_input_end();
}

void Channel::note_hangup() {
  if (state_ == State::open && !std::exchange(hung_up_, true)) {
    handler_->on_hangup();
  }
}

void Channel::drop_output() {
  bytes_dropped_ += output_.size();
  output_.clear();
}

void Channel::give_up_sending() {
  drop_output();
  if (std::exchange(output_state_, Output::failed) != Output::failed && state_ == State::open) {
    handler_->on_send_failed();
  }
}

void Channel::fail(const Error& error) {
  if (state_ != State::closed) {
    close();
    handler_->on_error(error);
  }
}

}  // namespace rouse
