#include "activator/service/registration.h"

#include <utility>

#include "activator/workload/workload.h"
#include "config/model/service.h"
#include "config/schema/marks.h"

namespace rouse::activator {
namespace {

constexpr Duration retirement_poll = 500ms;
constexpr unsigned most_stop_failures = 3;

// A service of the file is a part of its Config, all of which it would keep through later reloads.
Service::Settings standalone(Service::Settings settings) {
  return settings->tenancy ? std::move(settings)
                           : std::make_shared<const config::Service>(*settings);
}

}  // namespace

Registration::Registration(Service::Settings settings, const Context& context)
    : context_(context),
      sync_timer_(context.control, [this] { sync(); }),
      dormant_(std::make_unique<Dormant>(std::move(settings), context,
                                         static_cast<Dormant::Owner&>(*this))) {
  if (!dormant_->may_stay()) {
    Registration::service();
  }
}

Service& Registration::service() {
  if (!service_) {
    Service::Seed seed = std::move(*std::exchange(dormant_, nullptr)).give_way();
    seed.settings = standalone(std::move(seed.settings));
    service_ = std::make_unique<Service>(std::move(seed), context_, [this] { schedule(); });
    if (handed_over_) {
      service_->let_go();
    } else if (exit_tenure_) {
      service_->set_tenure(*exit_tenure_);
    }
  }
  return *service_;
}

void Registration::sync() {
  if (service_) {
    reconcile_replacement();
  } else if (dormant_->sync()) {
    announce();
  } else {
    service();
  }
}

void Registration::announce() const {
  service_ ? service_->announce() : context_.on_news(*dormant_->settings(), State::asleep);
}

bool Registration::synced() const {
  return service_ ? service_->workload().state().synced() : dormant_->synced();
}

bool Registration::delays_exit() const {
  return service_ ? service_->workload().delays_exit() : dormant_->delays_exit();
}

void Registration::inspect(Audience audience, std::function<void(Status)> callback) const {
  service_ ? service_->inspect(audience, std::move(callback))
           : dormant_->inspect(std::move(callback));
}

void Registration::configure(Service::Settings settings) {
  if (dormant_ && (exit_tenure_ || dormant_->configure(settings))) {
    return;
  }
  const MemberState& state = service().state();
  const auto& latest = state.next_settings ? state.next_settings : state.settings;
  if (tenure() >= Tenure::closed || settings == latest || *settings == *latest) {
    return;
  }
  if (config::replaces_backends(*state.settings, *settings)) {
    const WorkloadState& workload = service_->workload().state();
    if (workload.traits().owned && workload.size() > 0 && !workload.outdated()) {
      workload.log().info("its backends are replaced once they are idle");
    }
    service_->anticipate(standalone(std::move(settings)));
  } else {
    service_->configure(standalone(std::move(settings)));
  }
}

// The old backends go before a new one starts, since both may want the same port, files or GPU.
void Registration::reconcile_replacement() {
  if (!service_->state().next_settings || tenure() >= Tenure::ending) {
    return;
  }
  const WorkloadState& workload = service_->workload().state();
  const ObservedScale& observed = workload.observed();
  if (!workload.outdated() ||
      (workload.synced() && workload.vacant() && !service_->workload().cordon().all_but)) {
    service_->replace_driver();
  } else if (observed.out_of_reach || lifecycle::found_unready(workload.lifecycle) ||
             (observed.resumable && observed.stop_failures >= most_stop_failures)) {
    workload.log().warn(
        "its old backend {}, and may run on with its former settings",
        observed.resumable && !observed.out_of_reach ? "does not stop" : "is out of reach");
    service_->replace_driver();
  }
}

void Registration::retire(std::function<void()> on_done) {
  if (service().state().tenure == Tenure::current) {
    const auto poll = [this] {
      service_->poll_usage(
          lifeline_.guard([this](const Usage& usage) { reconcile_retirement(usage); }));
    };
    retirement_ = std::make_unique<Retirement>(context_.control, poll, std::move(on_done));
    service_->set_tenure(Tenure::retiring);
    retirement_->timer.start(retirement_poll);
  }
}

bool Registration::reinstate() {
  if (tenure() >= Tenure::closed) {
    return false;
  }
  retirement_.reset();
  service_->set_tenure(Tenure::current);
  return true;
}

void Registration::reconcile_retirement(const Usage& usage) {
  if (tenure() == Tenure::current || tenure() >= Tenure::closed) {
    return;
  }
  const WorkloadState& workload = service_->workload().state();
  // A process that nobody waits for is just stopped, even while it starts.
  const bool own = workload.traits().ends_with_rouse;
  const bool left_paused = workload.dozing() && !workload.policy.scaled;
  const bool in_use = usage.active() || usage.member_calls > 0 ||
                      service_->state().needs.needed() || service_->workload().releasing() ||
                      workload.observed().resizing || (workload.waking() && !own) || left_paused ||
                      !service_->state().needs.dozing_dependant.empty();
  if (in_use || (own && !workload.vacant())) {
    service_->set_tenure(in_use ? Tenure::retiring : Tenure::ending);
    retirement_->timer.start(retirement_poll);
  } else {
    service_->close_gates(usage.last_end,
                          [this] { std::exchange(retirement_->on_done, nullptr)(); });
  }
}

void Registration::let_go() {
  exit_tenure_ = Tenure::closed;
  handed_over_ = true;
  if (service_) {
    service_->let_go();
  } else if (dormant_->has_target()) {
    service();
  } else {
    dormant_->shut_down();
  }
}

void Registration::shut_down(bool force) {
  exit_tenure_ = force ? Tenure::killed : Tenure::closed;
  if (retirement_) {
    retirement_->timer.stop();
  }
  if (dormant_) {
    dormant_->shut_down();
  } else if (tenure() != Tenure::gone) {
    service_->set_tenure(*exit_tenure_);
  }
}

}  // namespace rouse::activator
