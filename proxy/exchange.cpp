#include "proxy/exchange.h"

#include <fmt/core.h>

#include "base/url_path.h"
#include "proxy/forwarder.h"
#include "proxy/forwarding_fields.h"
#include "proxy/local_response.h"

namespace rouse::proxy {
namespace {

constexpr size_t kept_body_bytes = size_t{64} << 10;

// A half-close looks the same as a client that has left, until something is sent to it. It gets
// its response if that comes without a longer silence than this.
constexpr Duration hangup_patience = 1s;

// A backend that has answered with success may still be reading the upload, or may never.
constexpr Duration late_upload_patience = 2s;

bool is_idempotent(std::string_view method) {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE" ||
         method == "PUT" || method == "DELETE";
}

Reason reason_for(activator::Refusal refusal) {
  switch (refusal) {
    case activator::Refusal::hold_full:
      return Reason::hold_full;
    case activator::Refusal::hold_timeout:
      return Reason::hold_timeout;
    case activator::Refusal::wake_failed:
      return Reason::wake_failed;
    case activator::Refusal::no_backend:
      break;
  }
  return Reason::no_backend;
}

}  // namespace

Exchange::Exchange(Forwarder& forwarder, StreamPtr client, const Peer& peer)
    : forwarder_(forwarder),
      peer_(peer),
      arrival_(forwarder.loop().now()),
      timer_(forwarder.loop(), [this] { on_timeout(); }),
      client_(std::move(client)) {}

void Exchange::expire() {
  fail(request_state_ == Request::held ? Reason::hold_timeout : Reason::backend_timeout);
}

// The request.

void Exchange::on_head(Head&& head) {
  request_ = std::move(head);
  std::string storage;
  const auto path = normalize_path(request_.path(), storage);
  if (!path || request_.target.find('#') != Text::npos) {
    on_invalid(400, "the path has a dot segment or a fragment");
    return;
  }
  gate_ = forwarder_.route(request_.authority, *path);
  if (gate_ == nullptr) {
    fail(Reason::no_route);
    return;
  }
  set_forwarding_fields(request_, peer_);
  gate_->note_visit(arrival_, peer_.ip, request_.method, request_.path(),
                    request_.fields.find(FieldKind::user_agent).value_or(""));
  ticket_.emplace(*gate_, static_cast<Holder&>(*this), arrival_);
  ask_for_backend();
}

void Exchange::on_data(std::string_view data) {
  bytes_in_ += data.size();
  if (!may_send_body()) {
    body_.append(data);
    if (body_.size() >= kept_body_bytes) {
      client_->pause();
    }
    ticket_->grow(data.size());
    return;
  }
  if (body_is_whole_ && body_.size() + data.size() <= kept_body_bytes) {
    body_.append(data);
  } else {
    forget_body();
  }
  backend_->send_data(data);
  if (backend_->full()) {
    client_->pause();
  }
  restart_timer();
}

void Exchange::on_end(Fields&& trailers) {
  request_ended_ = true;
  trailers_ = std::move(trailers);
  if (!may_send_body()) {
    ticket_->grow(trailers_.bytes());
    return;
  }
  backend_->send_end(trailers_);
  if (response_state_ == Response::ended) {
    finish(Reason::proxied);
  } else {
    restart_timer();
  }
}

void Exchange::on_backend_drained() {
  if (request_state_ == Request::connecting) {
    send_request();
  } else {
    client_->resume();
    restart_timer();
  }
}

void Exchange::on_invalid(unsigned status, std::string_view cause) {
  fail(Reason::bad_request, {.status = status, .detail = cause});
}

void Exchange::on_hangup() {
  client_hung_up_ = true;
  if (request_state_ == Request::held) {
    finish(Reason::client_closed);
  } else {
    restart_timer();
  }
}

void Exchange::on_lost(Loss /*loss*/, std::string_view /*cause*/) {
  finish(response_state_ == Response::ended ? Reason::proxied : Reason::client_closed);
}

// Its way to a backend.

void Exchange::ask_for_backend() {
  backend_.reset();
  backend_address_.reset();
  timer_.stop();
  request_state_ = Request::held;
  ticket_->enter(sizeof(*this) + request_.bytes() + body_.size());
}

void Exchange::on_refused(activator::Refusal refusal, Duration retry_after) {
  const Reason reason = reason_for(refusal);
  fail(reason, facts_of(reason).status == 503 ? Answer{.retry_after = retry_after} : Answer{});
}

void Exchange::on_admitted(activator::Backend& backend) {
  request_state_ = Request::connecting;
  backend_address_ = backend.address();
  // After one stale connection the others in the pool are suspect too.
  backend_ = forwarder_.pool_of(backend, gate_->settings()).open(backend_side_, repeated_);
  if (!backend_->full()) {
    send_request();
  }
}

void Exchange::send_request() {
  request_state_ = Request::sending;
  ticket_->reached_backend();
  backend_->send_head(request_);
  if (may_send_body()) {
    send_kept_body();
  }
  restart_timer();
}

void Exchange::send_kept_body() {
  if (!body_.empty()) {
    backend_->send_data(body_.view());
  }
  if (request_ended_) {
    backend_->send_end(trailers_);
  }
  if (!backend_->full()) {
    client_->resume();
  }
}

// What follows an upgrade request would be read as a new request by a backend that refuses it.
bool Exchange::may_send_body() const {
  return request_state_ == Request::sending && (request_.upgrade.empty() || status_ == 101);
}

void Exchange::forget_body() {
  body_is_whole_ = false;
  body_.clear();
}

void Exchange::on_backend_lost(Loss loss, std::string_view cause) {
  if (loss == Loss::unreachable) {
    ticket_->missed_backend(cause);
  }
  if (client_hung_up_ && may_repeat(loss)) {
    finish(Reason::client_closed);
  } else if (may_repeat(loss)) {
    repeated_ = repeated_ || loss == Loss::stale;
    ask_for_backend();
  } else {
    if (response_state_ != Response::ended) {
      forwarder_.report_backend_error(gate_->settings(), request_, cause);
    }
    fail(Reason::backend_error);
  }
}

bool Exchange::may_repeat(Loss loss) const {
  if (!body_is_whole_ || response_state_ != Response::awaited || loss == Loss::broken) {
    return false;
  }
  return loss != Loss::stale || (is_idempotent(request_.method) && !repeated_);
}

// The response.

void Exchange::on_response_head(Head&& head) {
  if (head.interim()) {
    response_state_ = Response::interim;
  } else {
    response_state_ = Response::streaming;
    status_ = head.status;
    ensure_date(head);
    if (ticket_->waited_for_wake()) {
      head.fields.add("Server-Timing",
                      fmt::format("rouse-wake;dur={}", ticket_->time_held() / 1ms));
    }
  }
  client_->send_head(head);
  if (head.status == 101) {
    send_kept_body();
  }
  if (may_send_body()) {
    forget_body();
  }
  if (client_->full()) {
    backend_->pause();
  }
  restart_timer();
}

void Exchange::on_response_data(std::string_view data) {
  bytes_out_ += data.size();
  client_->send_data(data);
  if (client_->full()) {
    backend_->pause();
  }
  restart_timer();
}

void Exchange::on_response_end(Fields&& trailers) {
  response_state_ = Response::ended;
  client_->send_end(trailers);
  const bool upload_is_wanted = status_ < 300 && may_send_body();
  if (request_ended_ || !upload_is_wanted) {
    finish(Reason::proxied);
  } else {
    restart_timer();
  }
}

void Exchange::on_drained() {
  if (request_state_ == Request::sending) {
    backend_->resume();
    restart_timer();
  }
}

// Its end.

void Exchange::restart_timer() {
  const config::ServiceTimeouts& timeouts = gate_->settings().timeouts;
  Duration wait = status_ == 0 ? timeouts.first_byte : timeouts.stream_idle;
  if (!request_ended_) {
    wait = std::min(wait, timeouts.stream_idle);
  }
  if (response_state_ == Response::ended && status_ != 101) {
    wait = std::min(wait, late_upload_patience);
  }
  // A client that is being sent to, however slowly, shows by a reset if it has left.
  const bool may_have_left = client_hung_up_ && status_ != 101 && !client_->full();
  timer_.start(may_have_left ? std::min(wait, hangup_patience) : wait);
}

void Exchange::on_timeout() {
  if (client_hung_up_ && response_state_ != Response::ended) {
    finish(Reason::client_closed);
  } else {
    fail(Reason::backend_timeout);
  }
}

// Once a response has begun it cannot be replaced, and finishing resets it instead.
void Exchange::fail(Reason reason, const Answer& answer) {
  if (status_ == 0) {
    const ReasonFacts facts = facts_of(reason);
    status_ = answer.status != 0 ? answer.status : facts.status;
    LocalResponse response{.status = status_,
                           .body = fmt::format("{}{}{}\n", facts.text,
                                               answer.detail.empty() ? "." : ": ", answer.detail)};
    response.fields.add("Rouse-Reason", facts.name);
    if (answer.retry_after) {
      const auto seconds = std::chrono::ceil<std::chrono::seconds>(*answer.retry_after);
      response.fields.add("Retry-After", std::to_string(seconds.count()));
    }
    bytes_out_ = respond(*client_, request_, std::move(response));
  }
  finish(response_state_ == Response::ended ? Reason::proxied : reason);
}

void Exchange::finish(Reason reason) {
  if (AccessLog& log = forwarder_.access_log(); log.enabled()) {
    log.write({.request = request_,
               .client = peer_.text,
               .service = gate_ != nullptr ? std::string_view(gate_->settings().name) : "",
               .backend = backend_address_,
               .status = status_ != 0 ? status_ : facts_of(reason).status,
               .reason = reason,
               .duration = forwarder_.loop().now() - arrival_,
               .held = ticket_ ? ticket_->time_held() : Duration{},
               .bytes_in = bytes_in_,
               .bytes_out = bytes_out_});
  }
  timer_.stop();
  backend_.reset();
  ticket_.reset();
  client_.reset();
  forwarder_.retire(*this);
}

}  // namespace rouse::proxy
