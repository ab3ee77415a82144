#include "proxy/exchange/dispatcher.h"

#include <algorithm>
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
      dispatch_(filters_.dispatch()) {
  if (const auto& timeouts = route.route.options->timeouts) {
    deadline_ = std::make_unique<RouteDeadline>(context.loop(), *timeouts, request.arrival, [this] {
      handler_.on_route_timeout(deadline_->cut());
    });
  }
}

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
  for (MirrorFeed& mirror : mirrors_) {
    mirror.send_data(data);
  }
  return true;
}

bool Dispatcher::allows_splice() const {
  return std::ranges::none_of(mirrors_, &MirrorFeed::is_open);
}

void Dispatcher::on_body_end() {
  body_.remove_trailers(dispatch_.banned_trailers);
  for (MirrorFeed& mirror : mirrors_) {
    mirror.send_end(body_.trailers());
  }
  if (read_ahead_) {
    read_ahead_->end_soon();
  }
}

// The mirrors begin only now, so a request that rouse refuses is never copied.
void Dispatcher::on_attempt(const activator::Ticket& ticket, const activator::Backend& backend) {
  dispatch_.replica = ticket.overflowed() ? 0 : backend.replica_hash();
  if (deadline_) {
    deadline_->begin_attempt();
  }
  for (const std::string_view service : dispatch_.mirrors) {
    activator::Gate* gate = context_.router().gate_of(service);
    if (gate != nullptr && !could_reach_doze_step(gate->snapshot(), request_.head)) {
      context_.mirrors().start(*gate, request_, body_, mirrors_.emplace_back());
    }
  }
  dispatch_.mirrors.clear();
}

void Dispatcher::on_retry() {
  if (deadline_) {
    deadline_->await_backend();
  }
}

void Dispatcher::on_backend_done() {
  if (deadline_) {
    deadline_->stop();
  }
  std::ranges::for_each(mirrors_, &MirrorFeed::close);
}

std::unique_ptr<BodyEncoder> Dispatcher::filter_response(Head& response) {
  if (deadline_ && response.status == 101) {
    deadline_->stop();  // The response is complete, and what follows is another protocol.
  }
  return filters_.filter_response(response);
}

void Dispatcher::end() {
  filters_.end();
  if (read_ahead_) {
    read_ahead_->cancel();
  }
  on_backend_done();
}

}  // namespace rouse::proxy
