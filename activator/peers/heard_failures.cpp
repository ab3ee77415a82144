#include "activator/peers/heard_failures.h"

#include <vector>

#include "activator/state/lifecycle.h"
#include "activator/status/clauses.h"
#include "config/model/service.h"

namespace rouse::activator {

void HeardFailures::sync(Status& status) {
  const std::string& name = status.settings->name;
  std::vector<Wake>& recent = status.wakes.recent;
  const auto kept = wakes_.find(name);
  // The time of a peer's wake differs a little from one look to the next.
  const bool lost = kept != wakes_.end() &&
                    (recent.empty() || recent.back().began < kept->second.wake.began - 1s);
  if (status.state == State::asleep && lost) {
    const auto& [wake, failure] = kept->second;
    recent.push_back(wake);
    status.last_failure = failure;
    if (!status.unheard.empty() && status.time < failure.time + lifecycle::failing_shown_for) {
      status.state = State::failing;
      status.since = failure.time;
    }
  } else if (status.state == State::awake || (!lost && failed_wakes_of(status) == 0)) {
    wakes_.erase(name);
  } else if (!lost && status.last_failure) {
    if (kept == wakes_.end()) {
      std::erase_if(wakes_, [this](const auto& entry) { return !is_known_(entry.first); });
    }
    wakes_[name] = {.wake = recent.back(), .failure = *status.last_failure};
  }
}

}  // namespace rouse::activator
