#include "app/shutdown.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "activator/workload/workload.h"
#include "app/cli/exit_code.h"
#include "base/log/log.h"
#include "config/model/service.h"

namespace rouse::app {
namespace {

// A backend reads as idle a little before its response has left.
constexpr Duration grace_after_work = 1s;

}  // namespace

void Shutdown::on_signal() {
  // The last wait is that for the backends to exit. In a container, where rouse is the first
  // process or its child, an exit would kill them.
  const bool may_leave_them = ::getpid() != 1 && ::getppid() != 1;
  if (stage_ == Stage::forced ||
      (stage_ == Stage::stopping && !activator_.awaits_work() && may_leave_them)) {
    std::_Exit(exit_failure);  // Each supervisor ends its backend.
  }
  begun() ? force() : begin();
}

void Shutdown::begin() {
  Log().info(
      "shutting down once requests have finished and no backend is busy; a second signal "
      "ends the wait");
  stage_ = Stage::lingering;
  target_.step_down();
  const Instant linger_ends = after(control_.now(), target_.timeouts().linger);
  stage_ends_ = after(linger_ends, target_.timeouts().drain);
  timer_.start_at(linger_ends);
}

void Shutdown::advance() {
  const bool has_time = control_.now() < stage_ends_;
  if (stage_ == Stage::lingering) {
    if (has_time && target_.still_sent_connections()) {
      timer_.start(waits_.next());
    } else {
      drain();
    }
    return;
  }
  if (stage_ == Stage::draining) {
    if (!drained_ && (has_time || looks_under_way_ > 0 || !at_work_.empty())) {
      look_for_work();
      timer_.start(waits_.next());
      return;
    }
    if (has_time && !activator_.owed_wakes().empty()) {
      timer_.start(waits_.next());
      return;
    }
    if (!drained_) {
      Log().warn("closing the connections that are still open after timeouts.drain");
    }
    stop_serving();
    stage_ = Stage::stopping;
    activator_.shut_down(false);
  }
  if (activator_.delays_exit()) {
    timer_.start(waits_.next());
  } else {
    control_.stop();
  }
}

void Shutdown::drain() {
  stage_ = Stage::draining;
  stage_ends_ = after(control_.now(), target_.timeouts().drain);
  waits_.reset();
  look_for_work();
  timer_.start(waits_.next());
  target_.drain([this] {
    drained_ = true;
    timer_.start_soon();
  });
}

// Only on this machine: a pod may be busy with other replicas' requests. A workload's own checks
// pass over a backend that has requests, so this takes the readings that a person gets.
void Shutdown::look_for_work() {
  if (looks_under_way_ > 0) {
    return;
  }
  for (activator::Service* service : activator_.active()) {
    const activator::WorkloadState& workload = service->workload().state();
    if ((workload.traits().owned && workload.size() > 0) ||
        at_work_.contains(service->settings().name)) {
      ++looks_under_way_;
      service->inspect(activator::Audience::person, std::bind_front(&Shutdown::note_work, this));
    }
  }
}

void Shutdown::note_work(const activator::Status& status) {
  --looks_under_way_;
  const std::string& service = status.settings->name;
  const auto backend = std::ranges::find_if(
      status.backends, [](const auto& each) { return each.in_flight > 0 && each.shows_work; });
  if (backend == status.backends.end()) {
    if (at_work_.erase(service) > 0) {
      stage_ends_ = std::max(stage_ends_, control_.now() + grace_after_work);
    }
    return;
  }
  at_work_.insert(service);
  if (control_.now() >= stage_ends_ && work_notices_.allows(control_.now())) {
    Log(service).info("waiting beyond timeouts.drain for the requests of {}, which is busy ({})",
                      backend->name, backend->busy);
  }
}

void Shutdown::stop_serving() {
  for (const std::string& workload : activator_.owed_wakes()) {
    Log().error("rouse no longer scales {}, and exits before it could wake it", workload);
  }
  target_.stop_serving();
}

void Shutdown::force() {
  Log().warn("stopping the backends now; another signal exits without waiting for them");
  if (stage_ != Stage::stopping) {
    cuts_.blame(proxy::Cut::drain, "a second signal");
    stop_serving();
  }
  stage_ = Stage::forced;
  activator_.shut_down(true);
  timer_.start_soon();
}

}  // namespace rouse::app
