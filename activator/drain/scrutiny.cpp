#include "activator/drain/scrutiny.h"

#include <algorithm>
#include <variant>

namespace rouse::activator {

void Scrutiny::sync() {
  seems_unused_since_ =
      seems_unused() ? std::min(seems_unused_since_, workload_.now()) : end_of_time;
  used_after_all_ = used_after_all_ && seems_unused() && workload_.size() > 0;
}

void Scrutiny::absorb(const Usage& usage) {
  if (seems_unused() &&
      (!usage.backends.empty() || usage.last_end_unlisted > seems_unused_since_)) {
    used_after_all_ = true;
  }
}

// A check that is only misspelt must not keep rouse from ever exiting.
void Scrutiny::limit_blindness(Duration limit) {
  const Instant now = workload_.now();
  if (now < blind_until_) {
    const bool blind = workload_.tenure() == Tenure::closed && work_.only_unreadable();
    blind_until_ = blind ? std::min(blind_until_, after(now, limit)) : end_of_time;
  }
}

bool Scrutiny::finds_work() const {
  const Level checks = level();
  return checks != Level::none && work_.monitor().any_busy() &&
         (checks == Level::full || !work_.only_unreadable());
}

bool Scrutiny::serving_replicas_read_idle() const {
  const auto idle = [this](const Replica& replica) {
    return !workload_.members.has_ready(replica.key) || work_.monitor().cleared(replica.key, {});
  };
  return level() == Level::none || std::ranges::all_of(workload_.observed().replicas, idle);
}

// A member of an environment is left running then, and goes with the whole.
bool Scrutiny::wake_has_failed() const {
  return workload_.scaler.abandoned() ||
         (workload_.environment && std::holds_alternative<lifecycle::Backoff>(workload_.lifecycle));
}

bool Scrutiny::seems_unused() const {
  const DrainReason why = motive_.reason();
  const bool takes_all_as_they_are =
      why == DrainReason::outdated || why == DrainReason::restart || why >= DrainReason::person;
  return wake_has_failed() || (takes_all_as_they_are && lifecycle::cold(workload_.lifecycle));
}

// What never became ready has no request's work to lose, and its checks may not be readable yet.
// But it may turn ready at any moment, or have done so for a peer whose watch is ahead.
Scrutiny::Level Scrutiny::level() const {
  const Instant now = workload_.now();
  if (!work_.monitor().enabled() || motive_.forced() || now >= blind_until_ || workload_.sealed()) {
    return Level::none;
  }
  if (!seems_unused() || used_after_all_) {
    return Level::full;
  }
  // A start may run a migration. Only a failed wake, a person or the timeout cuts that short.
  const bool start_counts = !wake_has_failed() && motive_.reason() != DrainReason::person &&
                            now < after(seems_unused_since_, workload_.policy.ready_timeout);
  return start_counts ? Level::readable_checks : Level::none;
}

bool Scrutiny::cleared(const Replica& replica, Instant last_request, Level checks) const {
  const Reading* reading = work_.monitor().busy_reading(replica.key);
  return checks == Level::none || !replica.running ||
         work_.monitor().cleared(replica.key, last_request) ||
         (checks == Level::readable_checks && reading != nullptr && work_.only_unreadable());
}

}  // namespace rouse::activator
