#include "proxy/upstream/upstream.h"

#include <algorithm>

#include "config/model/listener.h"
#include "config/model/service.h"
#include "proxy/http/grpc.h"

namespace rouse::proxy {
namespace {

// A backend that keeps refusing a stream is broken, not busy.
constexpr unsigned most_refusals = 8;
// A request that crashes its backend must not crash them all.
constexpr unsigned most_repeats = 2;

// A server that is full closes a connection as it accepts it, which takes longer the more are
// ahead. For each of those it gets a millisecond, or must give an answer, within these bounds.
constexpr size_t fewest_ahead = 20;
constexpr size_t most_ahead = 250;
constexpr Duration confirmation_step = 4ms;

// Each stream that a client's connection has to backends makes it leave a sixteenth of all
// connections to others, up to this many.
constexpr size_t most_sixteenths_left = 4;

}  // namespace

activator::Preference Upstream::preference(const activator::Gate& gate) {
  login_ = Login::find(request_, gate.settings().name);
  return {.repeatable = request_.is_idempotent() && body_.whole(),
          .backend = login_ ? std::string_view(login_->backend) : ""};
}

void Upstream::attempt(activator::Ticket& ticket, activator::Backend& backend) {
  ticket_ = &ticket;
  backend_ = &backend;
  request_.record.backend = backend.address();
  open_stream();
}

void Upstream::close() {
  state_ = State::idle;
  if (pause_) {
    pause_->timer.stop();
  }
  if (stream_) {
    --request_.connection.backend_streams;
    stream_.reset();
  }
  login_.reset();
}

void Upstream::open_stream() {
  size_t& siblings = request_.connection.backend_streams;
  if (request_.is_tunnel()) {
    stream_ = context_.open_tunnel(request_.connection, ticket_->gate(), *backend_, *this);
  } else if (BackendPool& pool = choose_pool();
             siblings == 0 || pool.has_room_beside(std::min(siblings, most_sixteenths_left))) {
    stream_ = pool.open(request_.head, *this, reuse());
  } else {
    await_room();
    return;
  }
  ++siblings;
  if (std::exchange(state_, State::connecting) == State::rationed) {
    context_.room_found_at = context_.loop().now();
  }
  if (!stream_->full()) {
    send_request();
  }
}

BackendPool& Upstream::choose_pool() {
  const activator::Gate& gate = ticket_->gate();
  EndpointPools& pools = context_.pools_of(gate, *backend_);
  // gRPC has no other protocol, so pods that were called with it speak HTTP/2.
  if (const config::Listener* listener = request_.connection.listener;
      listener != nullptr && !listener->private_port.empty() &&
      request_.head.version == Version::http2 && is_grpc(request_.head)) {
    return pools.shared_http2();
  }
  if (login_ && !login_->connections.is_of(pools)) {
    login_.reset();
  }
  if (!login_ && Login::is_begun_by(request_.head)) {
    login_ = std::make_shared<Login>(pools, backend_->identity().id);
    Login::remember(request_, gate.settings().name, login_);
  }
  return login_ ? login_->connections.pool() : pools.shared();
}

BackendPool::Reuse Upstream::reuse() const {
  using enum BackendPool::Reuse;
  // After a stale connection, or several refusals, the others in the pool are suspect too.
  if (last_reset_ == ResetReason::stale || refusals_ > 2) {
    return never;
  }
  return !request_.head.has_body && request_.is_idempotent() ? if_possible : if_still_open;
}

// It waits for as long as others that wait get their turn.
void Upstream::await_room() {
  const Instant now = context_.loop().now();
  if (state_ != State::rationed) {
    begin_pause(State::rationed);
    context_.warn_of_rationing(request_, ticket_->gate());
  }
  const config::Service& service = ticket_->gate().settings();
  const Instant stuck_at =
      after(std::max(pause_->since, context_.room_found_at), service.timeouts.connect);
  const Instant deadline = std::min(stuck_at, after(request_.arrival, service.hold.timeout));
  if (now < deadline) {
    pause_->timer.start(
        std::min(std::clamp<Duration>((now - pause_->since) / 4, 1ms, 100ms), deadline - now));
    return;
  }
  close();
  handler_.on_backend_failure({.reason = Reason::overloaded,
                               .retry_after = 1s,
                               .cut = deadline == stuck_at ? Cut::connect : Cut::hold_timeout},
                              "");
}

void Upstream::begin_pause(State state) {
  if (!pause_) {
    pause_ = std::make_unique<Pause>(context_.loop(), [this] {
      state_ == State::rationed ? open_stream() : confirm_connection();
    });
  }
  state_ = state;
  pause_->since = context_.loop().now();
  pause_->in_flight = backend_->in_flight();
  pause_->answers = backend_->health().answers();
}

// A close that comes before anything is sent proves that no request was seen, even a POST.
void Upstream::confirm_connection() {
  const size_t ahead = std::clamp(pause_->in_flight, fewest_ahead, most_ahead);
  if (std::cmp_greater_equal((context_.loop().now() - pause_->since) / 1ms, ahead) ||
      backend_->health().answers() - pause_->answers >= ahead) {
    send_request();
  } else {
    pause_->timer.start(confirmation_step);
  }
}

void Upstream::on_writable() {
  if (head_sent()) {
    handler_.on_backend_writable();
  } else if (state_ == State::connecting && may_be_dropped()) {
    begin_pause(State::confirming);
    confirm_connection();
  } else if (state_ == State::connecting) {
    send_request();
  }
}

// A backlog may be the first thing to reach a backend's limit, and a POST gets no second chance.
bool Upstream::may_be_dropped() const {
  if (request_.is_tunnel() || backend_->protocol() != config::Protocol::http1) {
    return false;  // An HTTP/2 backend has spoken by now, and a tunnel's may be about to.
  }
  if (last_reset_ == ResetReason::unanswered || last_reset_ == ResetReason::dropped) {
    return true;
  }
  // The others are repeated if need be, so one bad request cannot make them all wait.
  return !request_.is_idempotent() &&
         (backend_->health().suspect(context_.loop().now()) ||
          (ticket_->time_held() > 0s && ticket_->backend_is_crowded()));
}

void Upstream::send_request() {
  state_ = State::awaiting;
  ticket_->reached_backend();
  if (request_.grpc_timeout != never && ticket_->time_held() > 0s) {
    set_grpc_timeout(request_.head, request_.grpc_timeout - ticket_->time_held());
  }
  stream_->send_head(request_.head);
  if (takes_body()) {
    body_.send_to(*stream_);
  }
  handler_.on_backend_writable();
}

void Upstream::on_head(Head&& head) {
  if (std::exchange(state_, State::responding) == State::awaiting) {
    ticket_->answered_by_backend();
  }
  if (request_.head.version == Version::http2 && !request_.head.upgrade.empty() &&
      head.status / 100 == 2) {
    // To this client any 2xx would mean that the tunnel is open.
    on_reset(ResetReason::cancelled, "it ignored the request to upgrade");
    return;
  }
  const bool switches = head.status == 101;
  if (switches) {
    state_ = State::tunnel;
  }
  handler_.on_response_head(std::move(head));
  if (switches && stream_) {
    body_.send_to(*stream_);
    handler_.on_backend_writable();
  }
  if (takes_body()) {
    body_.forget();
  }
}

Socket* Upstream::splice_sink() {
  Stream* sink = handler_.response_sink();
  return sink != nullptr ? sink->splice_sink() : nullptr;
}

size_t Upstream::read_limit() const {
  const Stream* sink = handler_.response_sink();
  return sink != nullptr ? sink->read_limit() : widest_window;
}

size_t Upstream::claim_window() {
  Stream* sink = handler_.response_sink();
  return sink != nullptr ? sink->claim_window() : widest_window;
}

void Upstream::on_end(Fields&& trailers) {
  state_ = state_ == State::tunnel ? state_ : State::responded;
  handler_.on_response_end(std::move(trailers));
}

void Upstream::on_reset(ResetReason reason, std::string_view cause) {
  if (state_ == State::responding && reason == ResetReason::broken) {
    ticket_->failed_by_backend(cause);
  }
  const bool again = state_ <= State::awaiting && judge(reason, cause) && body_.whole();
  last_reset_ = reason;
  close();
  if (again) {
    request_.record.backend.reset();
    handler_.on_retry();
  } else {
    handler_.on_backend_failure(
        {.reason = Reason::backend_error,
         .cut = reason == ResetReason::oversized ? std::optional(Cut::header_bytes) : std::nullopt},
        cause);
  }
}

// Tells the ticket of an attempt that got no response, and whether to make another.
bool Upstream::judge(ResetReason reason, std::string_view cause) {
  bool promising = true;
  switch (reason) {
    case ResetReason::unreachable:
      ticket_->missed_backend(cause);
      return true;
    case ResetReason::shortage:
      ticket_->lacked_resources(cause);
      return true;
    case ResetReason::dropped:
      ticket_->dropped_by_backend(cause);
      return true;
    case ResetReason::unsent:
      return refusals_++ < most_refusals;
    case ResetReason::stale:
      promising = last_reset_ != ResetReason::stale;
      break;
    case ResetReason::unanswered:
      promising = ticket_->unanswered_by_backend(cause);
      break;
    case ResetReason::cancelled:
    case ResetReason::oversized:
      return false;
    case ResetReason::broken:
      promising = ticket_->failed_by_backend(cause);
      break;
  }
  const bool harmless = !head_sent() || request_.is_idempotent();
  return promising && harmless && repeats_++ < most_repeats;
}

}  // namespace rouse::proxy
