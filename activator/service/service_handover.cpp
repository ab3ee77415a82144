// A Service's part in an upgrade.
#include <algorithm>
#include <memory>

#include "activator/drivers/local/local_driver.h"
#include "activator/service/service.h"
#include "activator/status/sight_format.h"
#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// No wake starts while it is written and read.
constexpr size_t most_history_handed_over = size_t{4} << 20;

}  // namespace

HandedService Service::hand_over() {
  HandedService handed{.workload = workload_->hand_over(),
                       .ready = readiness_.passed(),
                       .awake_since = recorder_.awake_since(),
                       .last_visit = gates_->departed().last_visit};
  handed.workload.last_use = std::max(handed.workload.last_use, gates_->departed().last_end);
  if (journal().used() && context_.history_room.bytes <= most_history_handed_over) {
    handed.history = write_history(journal().history(context_.control.now()));
  }
  if (const auto driver = std::dynamic_pointer_cast<LocalDriver>(source_)) {
    handed.backends = driver->hand_over();
    handed.output = driver->output()->since({});
  }
  return handed;
}

void Service::take_over(const HandedService& handed) {
  if (const auto driver = std::dynamic_pointer_cast<LocalDriver>(source_)) {
    if (handed.output) {
      *driver->output() = OutputHistory(*handed.output);
    }
    driver->take_over(handed.backends);
  }
  readiness_.update(source_->observed().endpoints, scaled());
  readiness_.vouch_for(handed.ready);
  workload_->take_over(handed.workload);
  gates_->note_departed({.last_visit = handed.last_visit});
  if (workload_->state().size() > 0) {
    journal().begin_unknown();
  }
  sync();
  if (std::optional<History> kept = read_history(handed.history, context_.control.now())) {
    journal().restore(*std::move(kept), context_.control.now());
  }
  if (handed.awake_since) {
    recorder_.backdate(*handed.awake_since);
  }
}

void Service::let_go() {
  set_tenure(Tenure::closed);
  readiness_.update({}, false);
  workload_->replace_target(nullptr);
  if (const auto driver = std::dynamic_pointer_cast<LocalDriver>(source_)) {
    driver->let_go();
  }
}

bool Service::runs_doze_steps() const {
  const Settings& paused_by = workload_->state().paused_by;
  return workload_->dozer().running() && paused_by && !paused_by->doze->pause.empty();
}

bool Service::runs_a_command() const {
  const auto driver = std::dynamic_pointer_cast<LocalDriver>(source_);
  return driver && driver->delays_exit();
}

}  // namespace rouse::activator
