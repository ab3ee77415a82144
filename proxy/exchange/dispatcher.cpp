#include "proxy/exchange/dispatcher.h"

#include <utility>

#include "proxy/exchange/worker_context.h"
#include "proxy/routing/doze_paths.h"

namespace rouse::proxy {

Dispatcher::Dispatcher(WorkerContext& context, const Route& route, Request& request,
                       RequestBody& body, Handler& handler)
    : context_(context),
      request_(request),
      body_(body),
      handler_(handler),
      filters_(route, request, context.filter_locals(), *this),
      dispatch_(filters_.dispatch()) {}

void Dispatcher::start(FilterRun* screened) {
  if (screened != nullptr) {
    filters_.follow(*screened);
  }
  filters_.proceed();
}

// The body may have come, or even ended, while a filter waited.
void Dispatcher::on_filtered(std::optional<LocalReply> reply) {
  if (!reply && passes_max_body(request_.record.bytes_in)) {
    reply = {.reason = Reason::too_large};
  }
  if (reply) {
    handler_.on_refused(*std::move(reply));
    return;
  }
  body_.remove_trailers(dispatch_.banned_trailers);
  activator::Gate* gate = find_gate();
  Quota& room = context_.read_ahead_room();
  if (gate == nullptr || body_.ended() ||
      !ReadAhead::could_spare_wake(request_, dispatch_.max_body, *gate, room)) {
    handler_.on_dispatched(gate);
    return;
  }
  read_ahead_ = std::make_unique<ReadAhead>(context_.loop(), request_, dispatch_.max_body, room,
                                            [this] { handler_.on_dispatched(find_gate()); });
  if (body_.full()) {
    handler_.on_body_wanted();
  }
}

activator::Gate* Dispatcher::find_gate() const {
  return context_.router().gate_of(dispatch_.service);
}

bool Dispatcher::accept_data(std::string_view data) {
  if (passes_max_body(request_.record.bytes_in + data.size())) {
    request_.record.bytes_in += data.size();
    handler_.on_refused({.reason = Reason::too_large});
    return false;
  }
  mirror_.send_data(data);
  return true;
}

void Dispatcher::on_body_end() {
  body_.remove_trailers(dispatch_.banned_trailers);
  mirror_.send_end(body_.trailers());
  if (read_ahead_) {
    read_ahead_->end_soon();
  }
}

// The mirror begins only now, so a request that rouse refuses is never copied.
void Dispatcher::on_attempt(const activator::Ticket& ticket, const activator::Backend& backend) {
  dispatch_.replica = ticket.overflowed() ? 0 : backend.replica_hash();
  const std::string_view mirror = std::exchange(dispatch_.mirror, {});
  activator::Gate* gate = mirror.empty() ? nullptr : context_.router().gate_of(mirror);
  if (gate != nullptr && !could_reach_doze_step(gate->snapshot(), request_.head)) {
    context_.mirrors().start(*gate, request_, body_, mirror_);
  }
}

void Dispatcher::end() {
  filters_.end();
  if (read_ahead_) {
    read_ahead_->cancel();
  }
  mirror_.close();
}

}  // namespace rouse::proxy
