#include "proxy/exchange/filter_run.h"

#include <ranges>
#include <utility>

namespace rouse::proxy {

FilterRun::FilterRun(const Route& route, Request& request, WorkerLocals& worker, Handler& handler)
    : route_(route.shared_from_this()),
      request_(request),
      worker_(worker),
      handler_(handler),
      dispatch_{.service = route.service} {}

void FilterRun::follow(FilterRun& earlier) {
  response_fields_ = std::move(earlier.response_fields_);
  dispatch_.banned_trailers = std::move(earlier.dispatch_.banned_trailers);
}

void FilterRun::proceed() {
  while (next_ < route_->filters.size()) {
    const Filter& filter = *route_->filters[next_++];
    if (request_.is_tunnel() && !filter.applies_to_tunnels()) {
      continue;
    }
    Filter::Verdict verdict = filter.on_request(request_, *this);
    if (auto* reply = std::get_if<LocalReply>(&verdict)) {
      handler_.on_filtered(std::move(*reply));
      return;
    }
    if (auto* wait = std::get_if<std::unique_ptr<Filter::Wait>>(&verdict)) {
      wait_ = std::move(*wait);
      return;
    }
  }
  handler_.on_filtered(std::nullopt);
}

void FilterRun::resume(std::optional<LocalReply> reply) {
  ended_wait_ = std::move(wait_);
  if (reply) {
    handler_.on_filtered(std::move(reply));
  } else {
    proceed();
  }
}

void FilterRun::refund() {
  for (size_t place = 0; place + 1 < next_; ++place) {
    route_->filters[place]->refund(request_);
  }
}

// All of them, also those that the request never reached: a refusal needs its headers too.
std::unique_ptr<BodyEncoder> FilterRun::filter_response(Head& response) {
  if (request_.is_tunnel()) {
    return nullptr;
  }
  for (const Field field : response_fields_.all()) {
    response.fields.add(field);
  }
  for (const auto& filter : route_->filters | std::views::reverse) {
    filter->on_response(request_, response, *this);
  }
  if (encoder_) {
    response.length.reset();
  }
  return std::move(encoder_);
}

void FilterRun::end() {
  wait_.reset();
  dispatch_.stays = {};
  drop_states();
}

}  // namespace rouse::proxy
