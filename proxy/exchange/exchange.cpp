#include "proxy/exchange/exchange.h"

#include <fmt/core.h>

#include "base/text/text.h"
#include "config/model/listener.h"
#include "config/model/service.h"
#include "proxy/exchange/encoding_stream.h"
#include "proxy/exchange/worker_context.h"
#include "proxy/http/grpc.h"
#include "proxy/models/openai.h"
#include "proxy/routing/doze_paths.h"

namespace rouse::proxy {
namespace {

// HTTP/2 has no flow control for heads. Further ones are dropped, as a client loses nothing by it.
constexpr unsigned most_interim_responses = 32;

static_assert(sizeof(Exchange) <= 1024, "its block would double, for every held request");

}  // namespace

Exchange::Exchange(WorkerContext& context, StreamPtr client, ClientInfo& connection)
    : context_(context),
      request_(connection, context.loop().now()),
      deadlines_(context.loop(), [this] { on_deadline(); }),
      admission_(request_, deadlines_, *this),
      upstream_(context.upstreams(), request_, body_, *this),
      client_(std::move(client)) {}

// The way to a backend.

void Exchange::on_head(Head&& head) {
  request_.head = std::move(head);
  auto verdict = context_.router().match(request_, context_.filter_locals().slow_matches());
  auto* match = std::get_if<Router::Match>(&verdict);
  if (match == nullptr) {
    end_with(std::get<LocalReply>(std::move(verdict)));
  } else if (match->models.host == nullptr) {
    on_routed(*match, nullptr);
  } else {
    models_ = std::make_unique<ModelRouter>(context_, std::move(match->models), request_, body_,
                                            *client_, static_cast<ModelRouter::Handler&>(*this));
    models_->start();
  }
}

void Exchange::on_routed(const Router::Match& match, FilterRun* screened) {
  if (match.route == nullptr || (!match.route->has_options && screened == nullptr)) {
    on_dispatched(match.gate);
  } else {
    dispatcher_ = std::make_unique<Dispatcher>(context_, *match.route, request_, body_,
                                               static_cast<Dispatcher::Handler&>(*this));
    dispatcher_->start(screened);
  }
}

void Exchange::on_dispatched(activator::Gate* gate) {
  gate_ = gate;
  // A long upload must not use up hold.timeout.
  const Instant since = models_ ? context_.loop().now() : request_.arrival;
  if (gate == nullptr) {
    end_with({.reason = Reason::no_backend, .retry_after = 1s});
  } else if (could_reach_doze_step(gate->snapshot(), request_.head)) {
    end_with({.reason = Reason::no_route, .detail = "it is kept for rouse's own calls"});
  } else if (std::optional<LocalReply> reply = admission_.begin(*gate, since)) {
    end_with(*std::move(reply));
  } else {
    ask_for_backend();
  }
}

void Exchange::ask_for_backend() {
  activator::Preference preference = upstream_.preference(*gate_);
  preference.replica = dispatcher_ ? dispatcher_->preferred_replica() : 0;
  admission_.enter(bytes_to_hold(), !client_->has_siblings(), preference);
}

void Exchange::on_admitted(activator::Ticket& ticket, activator::Backend& backend) {
  // A caller was judged by the template of the pods that it has waited for, which may differ.
  if (admission_.was_held() &&
      !context_.router().still_admits(request_.connection, context_.loop().now())) {
    end_with({.reason = Reason::forbidden});
    return;
  }
  upstream_.attempt(ticket, backend);
  if (dispatcher_ && client_) {  // The attempt may have ended the request.
    dispatcher_->on_attempt(ticket, backend);
  }
}

void Exchange::on_retry() {
  if (client_hung_up_) {
    finish(Reason::client_closed);
    return;
  }
  if (dispatcher_) {
    dispatcher_->on_retry();
  }
  ask_for_backend();
}

size_t Exchange::buffered_bytes() const {
  return bytes_to_hold() + (models_ ? models_->scan().size() : 0);
}

// The rest of a scanned body has room of its own.
size_t Exchange::bytes_to_hold() const {
  return sizeof(*this) + request_.head.bytes() + body_.buffered_bytes() +
         upstream_.buffered_bytes();
}

// The request.

void Exchange::on_data(std::string_view data) {
  if (response_ == Response::flushing) {
    return;
  }
  if (models_ && models_->scan().takes_input()) {
    models_->scan().on_data(data);
    return;
  }
  if (request_.head.version == Version::tcp && request_.record.bytes_in == 0) {
    idle_.on_start_of_tunnel(data);
  }
  if (dispatcher_ && !dispatcher_->accept_data(data)) {
    return;
  }
  if (!upstream_.takes_body()) {
    hold_data(data);
    return;
  }
  body_.keep(data);
  if (websocket_ && holds_back(data)) {
    return;
  }
  upstream_.stream().send_data(data);
  on_data_spliced(data.size());
}

void Exchange::hold_data(std::string_view data) {
  idle_.on_client_data();
  request_.record.bytes_in += data.size();
  body_.hold(data);
  const bool reads_ahead = dispatcher_ && dispatcher_->reads_ahead();
  if (body_.full() && !reads_ahead) {
    client_->pause();
  }
  admission_.grow(data.size());
}

Socket* Exchange::splice_sink() {
  const bool is_needed_here = body_.whole() || (dispatcher_ && !dispatcher_->allows_splice());
  return upstream_.takes_body() && !is_needed_here ? upstream_.stream().splice_sink() : nullptr;
}

void Exchange::on_data_spliced(size_t bytes) {
  idle_.on_client_data();
  request_.record.bytes_in += bytes;
  if (upstream_.stream().full()) {
    client_->pause();
  }
  restart_silence();
}

void Exchange::on_end(Fields&& trailers) {
  if (models_ && models_->scan().takes_input()) {
    models_->scan().on_end(std::move(trailers));
    return;
  }
  body_.end(std::move(trailers));
  if (dispatcher_) {
    dispatcher_->on_body_end();
  }
  if (!upstream_.takes_body()) {
    admission_.grow(body_.trailers().bytes());
    return;
  }
  if (holds_message()) {
    return;
  }
  upstream_.stream().send_end(body_.trailers());
  if (response_ == Response::ended) {
    flush_response();
  } else {
    restart_silence();
  }
}

void Exchange::on_backend_writable() {
  if (upstream_.takes_body() && !upstream_.stream().full() && !holds_message()) {
    client_->resume();
    if (models_ && models_->scan().has_rest()) {
      models_->scan().send_rest_soon();
    }
  }
  restart_silence();
}

// It goes the way of any upload, as if the client were sending it now.
void Exchange::on_rest_due() {
  BodyScan& scan = models_->scan();
  while (scan.has_rest() && upstream_.takes_body() && !upstream_.stream().full()) {
    const Buffer piece = scan.take_piece();
    request_.record.bytes_in -= piece.size();  // The scan has counted it.
    on_data(piece.view());
    if (client_ && !scan.has_rest()) {
      on_end(scan.take_trailers());
    }
  }
}

void Exchange::on_invalid(unsigned status, std::string_view cause) {
  LocalReply reply{.reason = Reason::bad_request, .status = status, .detail = cause};
  if (status != 400) {
    reply.cut = status == 408 ? Cut::request_head : Cut::header_bytes;
  }
  end_with(std::move(reply));
}

void Exchange::on_hangup() {
  client_hung_up_ = true;
  if (request_.record.backend) {
    restart_silence();
  } else {
    finish(Reason::client_closed);
  }
}

void Exchange::on_reset(ResetReason reason, std::string_view /*cause*/) {
  if (response_ >= Response::ended && client_->flushed()) {
    finish(Reason::proxied);
    return;
  }
  if (response_ != Response::awaited) {
    discard_response();
  }
  finish(reason == ResetReason::shortage ? Reason::overloaded : Reason::client_closed);
}

// The response.

void Exchange::on_response_head(Head&& head) {
  if (head.interim()) {
    const bool unpaced = head.version == Version::http2 || request_.head.version == Version::http2;
    if (++interim_responses_ > most_interim_responses && unpaced) {
      restart_silence();
      return;
    }
  } else {
    response_ = Response::streaming;
    request_.record.status = head.status;
    idle_.on_response(request_.head, head);
    complete_response_head(head);
  }
  client_->send_head(head);
  if (is_open_tunnel() &&
      (admission_.has_quiet_rule() || equal_ignoring_case(request_.head.upgrade, "websocket"))) {
    websocket_ = std::make_unique<WebSocket>(context_.loop().now());
    websocket_->from_client(body_.view(), context_.loop().now());
  }
  if (websocket_ && admission_.has_quiet_rule()) {
    admission_.on_websocket_open();
  }
  on_response_spliced(0);
}

void Exchange::complete_response_head(Head& head) {
  ensure_date(head);
  // Kubernetes' conformance tests demand it of an Ingress controller.
  if (gate_->settings().tenancy && !head.fields.find("Server")) {
    head.fields.add("Server", "rouse");
  }
  if (admission_.waited_for_wake()) {
    head.fields.add("Server-Timing",
                    fmt::format("rouse-wake;dur={}", admission_.time_held() / 1ms));
  }
  filter_response(head);
}

void Exchange::filter_response(Head& head) {
  if (auto encoder = dispatcher_ ? dispatcher_->filter_response(head) : nullptr) {
    client_ = EncodingStream::wrap(std::move(client_), std::move(encoder), context_.loop(),
                                   request_.record.bytes_out);
    encoded_ = true;
  }
}

void Exchange::on_response_data(std::string_view data) {
  if (websocket_) {
    data = websocket_->from_backend(data, dismissed(), context_.loop().now());
  }
  client_->send_data(data);
  on_response_spliced(encoded_ ? 0 : data.size());
  if (dismissed() && websocket_ && websocket_->can_close()) {
    close_websocket();
  }
}

void Exchange::on_response_spliced(size_t bytes) {
  if (bytes > 0 || encoded_) {
    idle_.on_backend_data();
  }
  request_.record.bytes_out += bytes;
  if (client_->full()) {
    upstream_.stream().pause();
  }
  restart_silence();
}

void Exchange::on_response_end(Fields&& trailers) {
  response_ = Response::ended;
  client_->send_end(trailers);
  const bool upload_is_wanted = request_.record.status < 300 && upstream_.takes_body();
  if (body_.ended() || !upload_is_wanted) {
    flush_response();
  } else {
    restart_silence();
  }
}

void Exchange::on_writable() {
  if (response_ == Response::flushing && client_->flushed()) {
    finish(Reason::proxied);
    return;
  }
  if (upstream_.head_sent()) {
    upstream_.stream().resume();
  }
  restart_silence();
}

void Exchange::on_backend_failure(LocalReply reply, std::string_view cause) {
  if (response_ == Response::ended) {
    flush_response();
  } else if (dismissed()) {
    finish(Reason::proxied);
  } else {
    if (!cause.empty()) {
      context_.report_backend_error(gate_->settings(), request_, cause);
    }
    end_with(std::move(reply));
  }
}

// A request ends when its last byte has left. Until then it counts, and its timeouts hold.
void Exchange::flush_response() {
  response_ = Response::flushing;
  upstream_.close();
  admission_.free_slot();
  body_.forget();
  if (models_) {
    models_->scan().end();
  }
  if (dispatcher_) {
    dispatcher_->on_backend_done();
  }
  client_->set_send_timeout(gate_->settings().timeouts.stream_idle);
  if (client_->flushed()) {
    finish(Reason::proxied);
    return;
  }
  if (!body_.ended()) {
    client_->resume();  // It may read only once it has sent the rest, which is dropped.
  }
  restart_silence();
}

void Exchange::discard_response() {
  request_.record.bytes_out -= std::min<uint64_t>(request_.record.bytes_out, client_->unsent());
  client_->discard_output();
}

// Quiet requests, and streams that would hold up a stop.

void Exchange::dismiss_if_idle() {
  const bool had_its_chance = response_ != Response::awaited ||
                              context_.loop().now() >= request_.arrival + Deadlines::dismissal_time;
  if (admission_.quiet_now() && had_its_chance) {
    on_dismissed();
  } else if (response_ != Response::streaming || client_->full()) {
    return;
  } else if (websocket_ && websocket_->is_due_to_close(context_.loop().now())) {
    close_websocket();
  } else if (idle_.look()) {
    client_->send_end({});
    if (!body_.ended() && upstream_.takes_body()) {
      upstream_.stream().send_end({});
    }
    finish(Reason::proxied);
  }
}

void Exchange::on_dismissed() {
  if (response_ == Response::awaited) {
    end_with(admission_.asleep_reply());
  } else if (websocket_ && websocket_->can_close()) {
    close_websocket();
  } else if (!dismissed()) {
    deadlines_.start(Deadline::dismissal, Deadlines::dismissal_time);
  }
}

// Follows the client's frames. A ping may wait in a frozen backend's socket, but a message resumes
// it.
bool Exchange::holds_back(std::string_view data) {
  const bool is_message = websocket_->from_client(data, context_.loop().now());
  if (is_message && admission_.has_quiet_rule()) {
    admission_.on_websocket_message();
  }
  std::optional<HeldMessage>& held = websocket_->held();
  if (held) {
    held->add(data);
    return true;
  }
  if (!is_message || !admission_.parked()) {
    return false;
  }
  client_->pause();
  gate_->note_visit(context_.loop().now(), request_.client, "WebSocket", request_.path_as_sent(),
                    request_.head.fields.find(FieldKind::user_agent).value_or(""));
  held.emplace(*gate_, [this](bool resumed) { release_message(resumed); }).start(data);
  return true;
}

void Exchange::release_message(bool resumed) {
  std::optional<HeldMessage>& held = websocket_->held();
  if (!resumed || !held || !upstream_.takes_body()) {
    close_websocket();
    return;
  }
  const std::string data = held->take();
  held.reset();
  upstream_.stream().send_data(data);
  client_->resume();
  on_data_spliced(data.size());
  if (body_.ended()) {
    on_end({});
  }
}

void Exchange::close_websocket() {
  if (response_ == Response::streaming) {
    websocket_->close(*client_, Towards::client);
  }
  if (!body_.ended() && upstream_.takes_body()) {
    websocket_->close(upstream_.stream(), Towards::backend);
  }
  finish(Reason::proxied);
}

// Timeouts.

config::ServiceTimeouts Exchange::allowed_silences() const {
  config::ServiceTimeouts timeouts = gate_->settings().timeouts;
  if (dispatcher_ && dispatcher_->has_timeouts()) {
    timeouts.first_byte = never;
  }
  return request_.connection.listener->private_port.empty() ? timeouts
                                                            : without_default_silences(timeouts);
}

void Exchange::restart_silence() {
  const bool flushing = response_ == Response::flushing;
  if (!upstream_.head_sent() && !flushing && !client_hung_up_) {
    return;
  }
  const bool exchanges_messages = !is_open_tunnel() && !flushing;
  deadlines_.restart_silence(
      allowed_silences(),
      {.request_ended = body_.ended(),
       .response_begun = response_ != Response::awaited,
       .upload_is_late = response_ == Response::ended && exchanges_messages &&
                         (request_.record.bytes_in == 0 || upstream_.stream().full()),
       // A client that is being sent to, however slowly, shows by a reset if it has left.
       .client_may_have_left = client_hung_up_ && exchanges_messages && !client_->full()});
}

void Exchange::on_deadline() {
  const Deadline deadline = deadlines_.running();
  if (deadline == Deadline::grpc_timeout) {
    time_out(std::nullopt);  // It is the caller's own.
    return;
  }
  if (deadline == Deadline::waiting_page) {
    admission_.offer_page();
    return;
  }
  if (deadline == Deadline::dismissal) {
    if (awaits_reader()) {
      discard_response();
    }
    finish(client_hung_up_ ? Reason::client_closed : Reason::proxied);
    return;
  }
  if (admission_.parked()) {
    restart_silence();  // It is rouse that keeps the backend from speaking.
    return;
  }
  const Duration backend_stalled =
      upstream_.head_sent() ? upstream_.stream().time_stalled() : never;
  if (!deadlines_.confirm_silence(std::min(client_->time_stalled(), backend_stalled))) {
    return;
  }
  const Cut cut = deadline == Deadline::first_byte ? Cut::first_byte : Cut::stream_idle;
  if (deadline == Deadline::late_upload ||
      (deadline == Deadline::half_close && response_ == Response::ended)) {
    flush_response();
  } else if (deadline == Deadline::half_close) {
    finish(Reason::client_closed);
  } else if (awaits_upload() || awaits_reader()) {
    fail_slow_client(cut);
  } else {
    if (deadline == Deadline::first_byte && upstream_.head_sent()) {
      upstream_.note_no_answer();
    }
    time_out(cut);
  }
}

void Exchange::time_out(std::optional<Cut> cut) {
  end_with({.reason = request_.record.backend ? Reason::backend_timeout : Reason::hold_timeout,
            .cut = cut});
}

// An upload of unknown length may be a stream that has nothing to say just now.
void Exchange::end_if_client_is_slow(const config::Timeouts& timeouts) {
  const bool uploading =
      (request_.head.length && awaits_upload()) || (models_ && models_->scan().awaits_client());
  if (!uploading && !awaits_reader()) {
    trickle_.reset();
  } else if (trickle_.has_stalled_for(uploading ? timeouts.request_head : timeouts.client_idle,
                                      client_->bytes_moved(), context_.loop().now())) {
    fail_slow_client(Cut::connections);
  }
}

void Exchange::fail_slow_client(Cut cut) {
  end_with({.reason = Reason::bad_request,
            .status = 408,
            .detail = "its body did not arrive in time",
            .cut = cut});
}

// A gRPC stream may be silent for as long as it likes, so its wait is for the backend.
bool Exchange::awaits_upload() const {
  const bool awaits_continue = request_.record.bytes_in == 0 && interim_responses_ == 0 &&
                               request_.head.fields.find(FieldKind::expect);
  return response_ == Response::awaited && upstream_.takes_body() && !body_.ended() &&
         !upstream_.stream().full() && !awaits_continue && !is_grpc(request_.head);
}

bool Exchange::awaits_reader() const {
  return response_ == Response::flushing || (response_ != Response::awaited && client_->full());
}

// The end.

// Once a response has begun it cannot be replaced, and is reset instead.
void Exchange::end_with(LocalReply reply) {
  Request::Record& record = request_.record;
  Reason reason = reply.reason;
  if (reply.cut) {
    context_.note_cut(*reply.cut, request_, gate_);
  }
  if (response_ == Response::awaited) {
    record.status = reply.status;
    if (models_) {
      word_as_openai_error(reply);
    }
    LocalResponse response = response_for(std::move(reply), request_.head);
    const std::string body = std::move(response.body);
    Head head = head_of(std::move(response), body.size(), request_.head);
    if (models_) {
      models_->filter_response(head);
    }
    filter_response(head);
    respond(*client_, head, body);
    record.bytes_out += head.has_body && !encoded_ ? body.size() : 0;
  } else if (reply.cut &&
             (awaits_reader() || (response_ == Response::ended && !client_->flushed()))) {
    discard_response();
  } else if (response_ >= Response::ended || reason == Reason::asleep) {
    reason = Reason::proxied;
  }
  finish(reason);
}

void Exchange::finish(Reason reason) {
  if (gate_ == nullptr && dispatcher_) {
    gate_ = dispatcher_->find_gate();  // The record names the service that it never reached.
  }
  if (reason != Reason::health) {
    context_.record(
        {.request = request_,
         .reason = reason == Reason::proxied && admission_.always_quiet() ? Reason::quiet : reason,
         .duration = context_.loop().now() - request_.arrival,
         .held = admission_.time_held(),
         .was_held = admission_.was_held(),
         .model = models_ ? models_->name() : std::string_view()},
        gate_);
  }
  deadlines_.stop();
  if (models_) {
    models_->end();
  }
  if (dispatcher_) {
    dispatcher_->end();
  }
  upstream_.close();
  if (websocket_) {
    websocket_->held().reset();
  }
  admission_.release();
  client_.reset();
  context_.retire(*this);
}

}  // namespace rouse::proxy
