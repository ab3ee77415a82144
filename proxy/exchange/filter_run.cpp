#include "proxy/exchange/filter_run.h"

#include <ranges>

namespace rouse::proxy {

void FilterRun::start(const Route& route) {
  route_ = route.shared_from_this();
  proceed();
}

void FilterRun::proceed() {
  while (next_ < route_->filters.size()) {
    Filter::Verdict verdict = route_->filters[next_++]->on_request(request_, *this);
    if (auto* reply = std::get_if<LocalReply>(&verdict)) {
      handler_.on_filtered(*route_, std::move(*reply));
      return;
    }
    if (auto* wait = std::get_if<std::unique_ptr<Filter::Wait>>(&verdict)) {
      wait_ = std::move(*wait);
      return;
    }
  }
  handler_.on_filtered(*route_, std::nullopt);
}

void FilterRun::resume(std::optional<LocalReply> reply) {
  ended_wait_ = std::move(wait_);
  if (reply) {
    handler_.on_filtered(*route_, std::move(reply));
  } else {
    proceed();
  }
}

// All of them, also those that the request never reached: a refusal needs its headers too.
void FilterRun::filter_response(Head& response) const {
  for (const auto& filter : route_->filters | std::views::reverse) {
    filter->on_response(request_, response);
  }
}

}  // namespace rouse::proxy
