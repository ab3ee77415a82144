// A Workload's part in its Environment.

#include <algorithm>
#include <memory>
#include <utility>

#include "activator/workload/environment.h"
#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {

const std::string& Workload::title() const { return state_.policy.first->name; }

void Workload::sync_environment() {
  // Its services go before the workload itself does, so what they last said must hold.
  const auto current = [](const MemberState& member) { return member.tenure == Tenure::current; };
  const bool terminating = state_.members.any([&current](const MemberState& member) {
    return current(member) && member.settings->tenancy && member.settings->tenancy->terminating;
  });
  state_.terminating = terminating || (state_.terminating && !state_.members.any(current));

  const std::string& name = state_.policy.environment;
  if (name == (state_.environment ? state_.environment->name : "")) {
    return;
  }
  if (environment_ != nullptr) {
    std::exchange(environment_, nullptr)->remove(*this);
    state_.environment.reset();
    state_.scaler.share_idle_time(std::nullopt);
    call_off_sleep();
    sizer_.take_over();  // Its own clock may have run out long ago.
  }
  if (!name.empty()) {
    environment_ = &all_.open_environment(name);
    environment_->add(*this);
  }
}

void Workload::follow(EnvironmentTerms terms) {
  if (terms == state_.environment) {
    return;
  }
  const auto before = std::exchange(state_.environment, std::move(terms));
  const EnvironmentTerms& now = *state_.environment;
  state_.scaler.share_idle_time(now.idle_at);
  if (!before || now.idle_at < before->idle_at || now.asked_at != before->asked_at) {
    drain_.reconsider();
  }
  // At once, so that the next usage poll confirms it.
  if (before && now.passage != before->passage) {
    state_.members.sync();
  }
  schedule();
}

bool Workload::parked() const {
  const ObservedScale& observed = state_.observed();
  return state_.environment && observed.size == 0U && !observed.resizing &&
         (observed.stored.last_size == 0U || !sizer_.last_size());
}

void Workload::park() {
  if (state_.observed().stored.last_size == 0U) {
    return;
  }
  state_.log().info("someone else has scaled it to 0, so it no longer wakes with its environment");
  target_->store({.last_size = 0});
}

void Workload::end_retries() {
  if (state_.size() == 0 && state_.waking() &&
      demand_.own_want().urgency == lifecycle::Demand::none) {
    waker_.cancel();
  }
}

void Workload::sleep_with_environment(const SleepOrder& order, OnOrderDone on_done) {
  waker_.cancel();
  if (state_.size() == 0 && !state_.observed().resizing) {
    drop_pin();
  } else {
    drain_.order_sleep(order, std::move(on_done));
  }
  schedule();
}

void Workload::call_off_sleep() {
  drain_.call_off_order();
  schedule();
}

void Workload::look_ahead(Audience audience,
                          std::function<void(const Usage&, const Outlook&)> callback) {
  const auto outlook = std::make_shared<Outlook>();
  const auto look = lifeline_.guard([this, outlook, audience](const Usage& usage) {
    *outlook = reporter_.outlook(usage, audience);
  });
  state_.poll_usage([look, outlook, done = std::move(callback)](const Usage& usage) {
    look(usage);
    done(usage, *outlook);
  });
}

std::function<void(Status)> Workload::with_environment(Audience audience,
                                                       std::function<void(Status)> callback) {
  return [&all = all_, name = state_.environment->name, audience,
          done = std::move(callback)](Status own) {
    Environment* environment = all.find_environment(name);
    if (environment == nullptr) {
      done(std::move(own));
      return;
    }
    environment->inspect(audience, [done, status = std::move(own)](Status whole) mutable {
      status.environment = std::move(whole.environment);
      status.about_environment = std::move(whole.about_environment);
      status.keeper = std::move(whole.keeper);
      status.still_down = std::move(whole.still_down);
      status.sleeps_at = status.state == State::awake ? whole.sleeps_at : std::nullopt;
      done(std::move(status));
    });
  };
}

}  // namespace rouse::activator
