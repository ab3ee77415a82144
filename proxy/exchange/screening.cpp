#include "proxy/exchange/screening.h"

#include <algorithm>
#include <utility>

#include "config/model/route_options.h"
#include "proxy/filters/tenant.h"

namespace rouse::proxy {
namespace {

// A client that one screen asks for a key, and another to wait, may well have the other's key.
int helpfulness_of(const LocalReply& reply) {
  switch (reply.reason) {
    case Reason::forbidden:
    case Reason::fixed_status:
      return 0;
    case Reason::unauthorized:
      return 1;
    case Reason::preflight:
      return reply.fields.count() > 0 ? 4 : 3;  // It has none for an origin that is not allowed.
    default:
      return 2;
  }
}

}  // namespace

void Screening::start(Until until) {
  until_ = until;
  proceed();
}

void Screening::proceed() {
  proceeding_ = true;
  while (const Route* screen = next_screen()) {
    if (screen->filters.empty()) {
      passed_.push_back(screen);
      continue;
    }
    running_ = screen;
    if (screen->route.options->auth) {
      other_fields_ = request_.head.fields.copy();
    }
    runs_.push_back(std::make_unique<FilterRun>(*screen, request_, worker_,
                                                static_cast<FilterRun::Handler&>(*this)));
    runs_.back()->proceed();
    if (running_ != nullptr) {
      proceeding_ = false;
      return;
    }
  }
  // Or the requests for one model would use up the rate of another, whose key they lack. The list
  // is not spared, since it shows which keys are right.
  if (until_ == Until::one_is_passed && has_passed_any()) {
    std::ranges::for_each(refusers_, &FilterRun::refund);
  }
  handler_.on_screened();
}

const Route* Screening::next_screen() {
  if (until_ == Until::one_is_passed && has_passed_any()) {
    return nullptr;
  }
  for (; next_set_ < offer_.sets.size(); ++next_set_, next_in_set_ = 0) {
    if (const auto screens = offer_.sets[next_set_]->screens(); next_in_set_ < screens.size()) {
      return screens[next_in_set_++].get();
    }
  }
  return nullptr;
}

void Screening::on_filtered(std::optional<LocalReply> reply) {
  const Route* screen = std::exchange(running_, nullptr);
  if (screen->route.options->auth) {
    std::swap(request_.head.fields, other_fields_);
  }
  if (!reply) {
    passed_.push_back(screen);
    speaker_ = speaker_ != nullptr ? speaker_ : runs_.back().get();
  } else {
    refusers_.push_back(runs_.back().get());
    if (!reply_ || helpfulness_of(*reply) > helpfulness_of(*reply_)) {
      reply_ = std::make_unique<LocalReply>(*std::move(reply));
      replier_ = runs_.back().get();
    }
  }
  if (!proceeding_) {
    proceed();
  }
}

bool Screening::has_passed(const Route* screen) const {
  return std::ranges::find(passed_, screen) != passed_.end();
}

std::string_view Screening::tenant() const { return tenant_of(passed_.front()->service); }

LocalReply Screening::take_reply() {
  speaker_ = replier_;
  return reply_ ? std::move(*reply_) : LocalReply{.reason = Reason::no_route};
}

FilterRun& Screening::keep_effects_of_auth() {
  request_.head.fields = std::move(other_fields_);
  return *runs_.back();
}

void Screening::filter_response(Head& response) {
  if (speaker_ != nullptr) {
    speaker_->filter_response(response);
  }
}

void Screening::end() {
  for (const auto& run : runs_) {
    run->end();
  }
}

}  // namespace rouse::proxy
