// The part of Exchange that is for a service which sleeps: quiet rules and the waiting page.

#include "proxy/exchange/exchange.h"
#include "proxy/exchange/worker_context.h"

namespace rouse::proxy {
namespace {

// The rest of a monitor's response is probably on its way, and so is that of a frame, which a close
// frame cannot interrupt.
constexpr Duration dismissal_timeout = 1s;

}  // namespace

void Exchange::dismiss_if_quiet() {
  const bool had_its_chance = status_ != 0 || context_.loop().now() >= arrival_ + dismissal_timeout;
  if (ticket_ && ticket_->quiet() && had_its_chance) {
    on_dismissed();
  }
}

void Exchange::on_dismissed() {
  if (status_ == 0) {
    answer_asleep();
  } else if (quiet_socket_ && quiet_socket_->from_backend.between_frames()) {
    close_quiet_socket();
  } else if (!std::exchange(dismissed_, true)) {
    timer_.start(dismissal_timeout);
  }
}

void Exchange::answer_asleep() {
  if (status_ != 0) {
    finish(Reason::proxied);
  } else if (!gate_->rotation().scaled) {
    answer({.reason = Reason::no_backend, .retry_after = 1s});
  } else if (request_.upgrade.empty()) {
    answer({.reason = Reason::asleep, .status = quiet_rule_->status, .body = quiet_rule_->body});
  } else {
    fail(Reason::asleep);
  }
}

void Exchange::open_quiet_socket() {
  quiet_socket_ = std::make_unique<QuietSocket>();
  quiet_socket_->from_client.scan(body_.view());
  if (!ticket_->quiet()) {
    ticket_->fall_quiet();
  }
}

void Exchange::scan_client_frames(std::string_view data) {
  const bool message = quiet_socket_->from_client.scan(data);
  if (message && quiet_rule_->websocket == config::Quiet::WebSocket::idle) {
    ticket_->note_use();
  }
}

// Returns the part that the client is to get.
std::string_view Exchange::scan_backend_frames(std::string_view data) {
  if (dismissed_) {
    return data.substr(0, quiet_socket_->from_backend.finish_frame(data));
  }
  quiet_socket_->from_backend.scan(data);
  return data;
}

// Each side hears that the other is going away, unless it has heard a last word already.
void Exchange::close_quiet_socket() {
  const auto say_goodbye = [](Stream& stream, const FrameScanner& sent, Towards recipient) {
    if (sent.between_frames() && !sent.close_seen()) {
      stream.send_data(going_away_frame(recipient));
    }
    stream.send_end({});
  };
  if (response_state_ != Response::ended) {
    say_goodbye(*client_, quiet_socket_->from_backend, Towards::client);
  }
  if (!request_ended_) {
    say_goodbye(*backend_, quiet_socket_->from_client, Towards::backend);
  }
  finish(Reason::proxied);
}

void Exchange::offer_page() {
  const activator::Gate& gate = *gate_;
  if (gate.awaits_wake() && service().hold.page.shown) {
    show(Reason::waking,
         waiting_page(request_, path_as_sent(), gate.rotation(), context_.loop().now()));
  } else {
    timer_.start(page_delay(PageLoad::first, service().hold));  // Its backends may yet go.
  }
}

void Exchange::show_failure() {
  show(Reason::wake_failed, failure_page(request_, gate_->rotation(), context_.loop().now()));
}

void Exchange::show(Reason reason, LocalResponse page) {
  status_ = page.status;
  bytes_out_ = respond(*client_, request_, std::move(page));
  finish(reason);
}

}  // namespace rouse::proxy
