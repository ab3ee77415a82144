#include "activator/service/registration.h"

#include <utility>

#include "activator/workload/workload.h"
#include "config/schema/marks.h"

namespace rouse::activator {
namespace {

constexpr Duration retirement_poll = 500ms;
constexpr unsigned most_stop_failures = 3;

}  // namespace

Registration::Registration(Service::Settings settings, const Context& context)
    : replacement_timer_(context.control, [this] { reconcile_replacement(); }),
      retirement_timer_(context.control,
                        [this] {
                          service_.poll_usage(lifeline_.guard(
                              [this](const Usage& usage) { reconcile_retirement(usage); }));
                        }),
      service_(std::move(settings), context, [this] { replacement_timer_.start_soon(); }) {}

void Registration::configure(Service::Settings settings) {
  const MemberState& state = service_.state();
  const auto& latest = state.next_settings ? state.next_settings : state.settings;
  if (tenure() >= Tenure::closed || settings == latest || *settings == *latest) {
    return;
  }
  if (config::replaces_backends(*state.settings, *settings)) {
    const WorkloadState& workload = service_.workload().state();
    if (workload.traits().owned && workload.size() > 0 && !workload.outdated()) {
      workload.log().info("its backends are replaced once they are idle");
    }
    service_.anticipate(std::move(settings));
  } else {
    service_.configure(std::move(settings));
  }
}

// The old backends go before a new one starts, since both may want the same port, files or GPU.
void Registration::reconcile_replacement() {
  if (!service_.state().next_settings || tenure() >= Tenure::ending) {
    return;
  }
  const WorkloadState& workload = service_.workload().state();
  const ObservedScale& observed = workload.observed();
  if (!workload.outdated() ||
      (workload.synced() && workload.vacant() && !service_.workload().cordon().all_but)) {
    service_.replace_driver();
  } else if (observed.out_of_reach || lifecycle::found_unready(workload.lifecycle) ||
             (observed.resumable && observed.stop_failures >= most_stop_failures)) {
    workload.log().warn(
        "its old backend {}, and may run on with its former settings",
        observed.resumable && !observed.out_of_reach ? "does not stop" : "is out of reach");
    service_.replace_driver();
  }
}

void Registration::retire(std::function<void()> on_done) {
  if (tenure() == Tenure::current) {
    on_retired_ = std::move(on_done);
    service_.set_tenure(Tenure::retiring);
    retirement_timer_.start(retirement_poll);
  }
}

bool Registration::reinstate() {
  if (tenure() >= Tenure::closed) {
    return false;
  }
  retirement_timer_.stop();
  service_.set_tenure(Tenure::current);
  return true;
}

void Registration::reconcile_retirement(const Usage& usage) {
  if (tenure() == Tenure::current || tenure() >= Tenure::closed) {
    return;
  }
  const WorkloadState& workload = service_.workload().state();
  // A process that nobody waits for is just stopped, even while it starts.
  const bool own = workload.traits().ends_with_rouse;
  const bool left_paused = workload.dozing() && !workload.policy.scaled;
  const bool in_use = usage.active() || usage.member_calls > 0 || service_.state().needs.needed() ||
                      service_.workload().releasing() || workload.observed().resizing ||
                      (workload.waking() && !own) || left_paused ||
                      !service_.state().needs.dozing_dependant.empty();
  if (in_use || (own && !workload.vacant())) {
    service_.set_tenure(in_use ? Tenure::retiring : Tenure::ending);
    retirement_timer_.start(retirement_poll);
  } else {
    service_.close_gates(usage.last_end, [this] { std::exchange(on_retired_, nullptr)(); });
  }
}

void Registration::shut_down(bool force) {
  retirement_timer_.stop();
  if (tenure() != Tenure::gone) {
    service_.set_tenure(force ? Tenure::killed : Tenure::closed);
  }
}

}  // namespace rouse::activator
