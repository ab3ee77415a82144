#include "proxy/exchange/exchange.h"

#include <fmt/core.h>

#include <array>

#include "proxy/exchange/worker_context.h"
#include "proxy/http/grpc.h"

namespace rouse::proxy {
namespace {

constexpr size_t kept_body_bytes = size_t{64} << 10;

// A half-close looks the same as a client that has left, until something is sent to it. It gets
// its response if that comes without a longer silence than this.
constexpr Duration hangup_timeout = 1s;

// After a success the backend may still read the upload, or may never; and a client that has not
// begun it may never.
constexpr Duration late_upload_timeout = 2s;

// HTTP/2 has no flow control for heads. Further ones are dropped, as a client loses nothing by it.
constexpr unsigned most_interim_responses = 32;

// A backend that keeps refusing a stream is broken, not busy.
constexpr unsigned most_refusals = 8;
// Less is a trickle, which no link is slow enough to explain.
constexpr uint64_t least_progress = 1024;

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
    case activator::Refusal::asleep:
      return Reason::asleep;
    case activator::Refusal::overloaded:
      return Reason::overloaded;
    case activator::Refusal::no_backend:
      break;
  }
  return Reason::no_backend;
}

// A backend may send any three digits, and each would be a series for good. One that is not in
// common use counts under its first digit.
constexpr unsigned counted_code(unsigned status) {
  constexpr std::array<unsigned, 6> highest_of_class{0, 103, 208, 308, 431, 511};
  const unsigned digit = status / 100;
  const bool common = (digit < highest_of_class.size() && status <= highest_of_class.at(digit)) ||
                      status == 451 || status == 499;
  return common ? status : digit;
}

}  // namespace

Exchange::Exchange(WorkerContext& context, StreamPtr client, const ClientInfo& client_info)
    : context_(context),
      client_info_(client_info),
      arrival_(context.loop().now()),
      timer_(context.loop(), [this] { on_timeout(); }),
      client_(std::move(client)) {}

void Exchange::expire() {
  fail(request_state_ == Request::held ? Reason::hold_timeout : Reason::backend_timeout);
}

// The request.

void Exchange::on_head(Head&& head) {
  request_ = std::move(head);
  const auto verdict = context_.router().route(request_, client_info_);
  if (const auto* own = std::get_if<LocalReply>(&verdict)) {
    gate_ = own->gate;
    answer(*own);
    return;
  }
  const auto& [gate, stripped_prefix, quiet_rule] = std::get<Router::Forward>(verdict);
  gate_ = gate;
  using Kind = activator::Ticket::Kind;
  Kind kind = Kind::ordinary;
  if (quiet_rule != nullptr) {
    quiet_rule_ = {gate->rotation().settings, quiet_rule};
    kind = quiet_rule->websocket == config::Quiet::WebSocket::idle ? Kind::ordinary : Kind::quiet;
  }
  if (kind == Kind::ordinary) {
    gate->note_visit(arrival_, client_info_.ip, request_.method, request_.path(),
                     request_.fields.find(FieldKind::user_agent).value_or(""));
  }
  if (!stripped_prefix.empty()) {
    original_path_ = request_.path();
    strip_prefix(request_, stripped_prefix);
  }
  grpc_timeout_ = grpc_timeout(request_);
  page_load_ = kind == Kind::ordinary ? page_load_of(request_, service()) : PageLoad::none;
  // The failure came between the waiting page and its reload, which must not begin another wake.
  if (page_load_ == PageLoad::again && gate->failing()) {
    show_failure();
    return;
  }
  ticket_.emplace(*gate, static_cast<Holder&>(*this), arrival_, kind);
  ask_for_backend();
}

void Exchange::on_data(std::string_view data) {
  if (!may_send_body()) {
    bytes_in_ += data.size();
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
  if (quiet_socket_) {
    scan_client_frames(data);
  }
  backend_->send_data(data);
  on_data_spliced(data.size());
}

Socket* Exchange::splice_sink() {
  return may_send_body() && !body_is_whole_ ? backend_->splice_sink() : nullptr;
}

void Exchange::on_data_spliced(size_t bytes) {
  bytes_in_ += bytes;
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

void Exchange::on_backend_writable() {
  if (request_state_ == Request::connecting) {
    send_request();
  } else {
    client_->resume();
    restart_timer();
  }
}

void Exchange::on_invalid(unsigned status, std::string_view cause) {
  answer({.reason = Reason::bad_request, .status = status, .detail = cause});
}

void Exchange::on_hangup() {
  client_hung_up_ = true;
  if (request_state_ == Request::held) {
    finish(Reason::client_closed);
  } else {
    restart_timer();
  }
}

void Exchange::on_reset(ResetReason /*loss*/, std::string_view /*cause*/) {
  finish(response_state_ == Response::ended ? Reason::proxied : Reason::client_closed);
}

// Its way to a backend.

void Exchange::ask_for_backend() {
  backend_.reset();
  backend_address_.reset();
  if (page_load_ == PageLoad::none) {
    timer_.start_at(after(arrival_, grpc_timeout_.value_or(never)));
  } else {
    timer_.start(page_delay(page_load_, service().hold));
  }
  request_state_ = Request::held;
  ticket_->enter(sizeof(*this) + request_.bytes() + body_.size(), !client_->has_siblings());
  was_held_ = was_held_ || (ticket_ && ticket_->held());
}

void Exchange::on_refused(activator::Refusal refusal, Duration retry_after) {
  const Reason reason = reason_for(refusal);
  if (reason == Reason::asleep) {
    answer_asleep();
  } else if (reason == Reason::wake_failed && page_load_ != PageLoad::none) {
    show_failure();
  } else {
    const bool temporary = facts_of(reason).status == 503;
    answer(
        {.reason = reason, .retry_after = temporary ? std::optional(retry_after) : std::nullopt});
  }
}

void Exchange::on_admitted(activator::Backend& backend) {
  request_state_ = Request::connecting;
  backend_address_ = backend.address();
  if (page_load_ != PageLoad::none) {
    timer_.stop();
  }
  backend_ = context_.open_stream(service(), backend, request_, backend_side_, reuse());
  if (!backend_->full()) {
    send_request();
  }
}

BackendPool::Reuse Exchange::reuse() const {
  using enum BackendPool::Reuse;
  // After a stale connection, or several refusals, the others in the pool are suspect too.
  if (repeated_ || turned_away_ > 2) {
    return never;
  }
  const bool surely_repeatable = !request_.has_body && is_idempotent(request_.method);
  return surely_repeatable ? if_possible : if_still_open;
}

void Exchange::send_request() {
  request_state_ = Request::sending;
  ticket_->reached_backend();
  if (grpc_timeout_ && ticket_->time_held() > 0s) {
    set_grpc_timeout(request_, *grpc_timeout_ - ticket_->time_held());
  }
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

// A gRPC stream may be silent for as long as it likes, so its wait is for the backend.
bool Exchange::awaits_upload() const {
  const bool awaits_continue = bytes_in_ == 0 && response_state_ == Response::awaited &&
                               request_.fields.find(FieldKind::expect);
  return status_ == 0 && may_send_body() && !request_ended_ && !backend_->full() &&
         !awaits_continue && !is_grpc(request_);
}

void Exchange::forget_body() {
  body_is_whole_ = false;
  body_.clear();
}

void Exchange::on_backend_reset(ResetReason loss, std::string_view cause) {
  if (loss == ResetReason::unreachable) {
    ticket_->missed_backend(cause);
  } else if (loss == ResetReason::shortage) {
    ticket_->lacked_resources(cause);
  }
  if (dismissed_) {
    finish(Reason::proxied);
  } else if (client_hung_up_ && may_repeat(loss)) {
    finish(Reason::client_closed);
  } else if (may_repeat(loss)) {
    repeated_ = repeated_ || loss == ResetReason::stale;
    turned_away_ += loss == ResetReason::unsent ? 1 : 0;
    ask_for_backend();
  } else {
    if (response_state_ != Response::ended) {
      context_.report_backend_error(service(), request_, cause);
    }
    fail(Reason::backend_error);
  }
}

bool Exchange::may_repeat(ResetReason loss) const {
  if (!body_is_whole_ || response_state_ != Response::awaited || loss == ResetReason::broken) {
    return false;
  }
  if (loss == ResetReason::stale) {
    return is_idempotent(request_.method) && !repeated_;
  }
  return loss != ResetReason::unsent || turned_away_ < most_refusals;
}

// The response.

void Exchange::on_response_head(Head&& head) {
  if (request_.version == Version::http2 && !request_.upgrade.empty() && head.status / 100 == 2) {
    // To this client any 2xx would mean that the tunnel is open.
    on_backend_reset(ResetReason::broken, "it ignored the request to upgrade");
    return;
  }
  if (head.interim()) {
    response_state_ = Response::interim;
    const bool unpaced = head.version == Version::http2 || request_.version == Version::http2;
    if (unpaced && ++interim_responses_ > most_interim_responses) {
      restart_timer();
      return;
    }
  } else {
    response_state_ = Response::streaming;
    status_ = head.status;
    ensure_date(head);
    // Kubernetes' conformance tests demand it of an Ingress controller.
    if (service().tenancy && !head.fields.find("Server")) {
      head.fields.add("Server", "rouse");
    }
    if (ticket_->waited_for_wake()) {
      head.fields.add("Server-Timing",
                      fmt::format("rouse-wake;dur={}", ticket_->time_held() / 1ms));
    }
  }
  client_->send_head(head);
  if (head.status == 101) {
    if (quiet_rule_) {
      open_quiet_socket();
    }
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
  if (quiet_socket_) {
    data = scan_backend_frames(data);
  }
  client_->send_data(data);
  after_response_data(data.size());
  if (dismissed_ && quiet_socket_ && quiet_socket_->from_backend.between_frames()) {
    close_quiet_socket();
  }
}

void Exchange::after_response_data(size_t bytes) {
  bytes_out_ += bytes;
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

void Exchange::on_writable() {
  if (request_state_ == Request::sending) {
    backend_->resume();
    restart_timer();
  }
}

// Its end.

void Exchange::restart_timer() {
  if (!dismissed_) {
    timer_.start(timeout());
  }
}

Duration Exchange::timeout() const {
  const config::ServiceTimeouts& timeouts = service().timeouts;
  Duration wait = status_ == 0 ? timeouts.first_byte : timeouts.stream_idle;
  if (!request_ended_) {
    wait = std::min(wait, timeouts.stream_idle);
  }
  if (response_state_ == Response::ended && status_ != 101 &&
      (bytes_in_ == 0 || backend_->full())) {
    wait = std::min(wait, late_upload_timeout);
  }
  // A client that is being sent to, however slowly, shows by a reset if it has left.
  const bool may_have_left = client_hung_up_ && status_ != 101 && !client_->full();
  return may_have_left ? std::min(wait, hangup_timeout) : wait;
}

Duration Exchange::time_left() const {
  if (dismissed_ || request_state_ != Request::sending) {
    return 0s;
  }
  return timeout() - std::min(client_->time_stalled(), backend_->time_stalled());
}

void Exchange::on_timeout() {
  if (const Duration left = time_left(); left > 0s) {
    timer_.start(left);
  } else if (client_hung_up_ && response_state_ != Response::ended) {
    finish(Reason::client_closed);
  } else if (dismissed_) {
    finish(Reason::proxied);
  } else if (page_load_ != PageLoad::none && request_state_ == Request::held) {
    offer_page();
  } else if (awaits_upload() || awaits_reader()) {
    fail_slow_client();
  } else {
    expire();
  }
}

// An upload of unknown length may be a stream that has nothing to say just now.
void Exchange::end_if_client_is_slow(const config::Timeouts& timeouts) {
  const bool uploading = request_.length && awaits_upload();
  if (!uploading && !awaits_reader()) {
    progress_at_ = end_of_time;
    return;
  }
  const Instant now = context_.loop().now();
  const uint64_t bytes = client_->bytes_moved();
  if (progress_at_ == end_of_time || bytes >= progress_bytes_ + least_progress) {
    progress_at_ = now;
    progress_bytes_ = bytes;
  } else if (now >= after(progress_at_, uploading ? timeouts.request_head : timeouts.client_idle)) {
    fail_slow_client();
  }
}

void Exchange::fail_slow_client() {
  answer(
      {.reason = Reason::bad_request, .status = 408, .detail = "its body did not arrive in time"});
}

// Once a response has begun it cannot be replaced, and finishing resets it instead.
void Exchange::answer(const LocalReply& answer) {
  if (status_ == 0) {
    status_ = answer.status;
    bytes_out_ = respond(*client_, request_, response_for(answer, request_));
  }
  finish(response_state_ == Response::ended ? Reason::proxied : answer.reason);
}

void Exchange::record(Reason reason) {
  const unsigned status = status_ != 0 ? status_ : facts_of(reason).status;
  const Duration held = ticket_ ? ticket_->time_held() : Duration{};
  const Duration duration = context_.loop().now() - arrival_;
  activator::RequestTally& tally = gate_ != nullptr ? gate_->requests() : context_.unrouted();
  tally.count({.code = counted_code(status), .reason = facts_of(reason).name, .count = 1});
  if (was_held_) {
    tally.hold.observe(held);
  }
  if (request_state_ != Request::held && request_.version != Version::tcp && status != 101) {
    tally.duration.observe(duration - held);
  }
  if (AccessLog& log = context_.access_log(); log.enabled()) {
    log.write({.request = request_,
               .path = path_as_sent(),
               .client = client_info_.text,
               .service = gate_ != nullptr ? std::string_view(service().name) : "",
               .backend = backend_address_,
               .status = status,
               .reason = reason,
               .duration = duration,
               .held = held,
               .bytes_in = bytes_in_,
               .bytes_out = bytes_out_});
  }
}

void Exchange::finish(Reason reason) {
  const bool quiet = quiet_rule_ && quiet_rule_->websocket != config::Quiet::WebSocket::idle;
  if (reason != Reason::health) {
    record(quiet && reason == Reason::proxied ? Reason::quiet : reason);
  }
  timer_.stop();
  backend_.reset();
  ticket_.reset();
  client_.reset();
  context_.retire(*this);
}

}  // namespace rouse::proxy
