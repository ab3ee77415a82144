#include "activator/workload/doze_run.h"

#include <utility>
#include <vector>

#include "config/model/service.h"

namespace rouse::activator {

DozeRun::DozeRun(Kind kind, const WorkloadState& workload, const Means& means,
                 std::function<void()> on_end)
    : kind_(kind), workload_(workload), on_end_(std::move(on_end)), began_(workload.now()) {
  // A copy, since the driver may report a change from inside each call.
  const std::vector<Replica> replicas = workload.observed().replicas;
  for (const Replica& replica : replicas) {
    if (workload.dozes(replica.key)) {
      start(replica, means);
    }
  }
}

void DozeRun::start(const Replica& replica, const Means& means) {
  Part& part = parts_[replica.key];
  const auto end = lifeline_.guard([this, &part](const DozeSteps::Outcome& outcome) {
    part.outcome = outcome;
    on_end_();
  });
  const WorkloadPolicy::Settings& settings = workload_.paused_by;
  if (settings && !settings->doze->pause.empty()) {
    const auto address = means.addresses.find(replica.key);
    const MemberState* member = workload_.members.find(
        [&settings](const MemberState& each) { return each.settings->name == settings->name; });
    DozeSteps::Order order{
        .steps = kind_ == Kind::pause ? settings->doze->pause : settings->doze->resume,
        .settings = settings,
        .replica = replica,
        .protocol = member != nullptr ? member->protocol : config::Protocol::http1,
        .target = &means.target};
    if (address != means.addresses.end()) {
      order.address = address->second;
    }
    part.steps = means.start_steps(std::move(order), end);
  } else if (kind_ == Kind::pause) {
    means.target.freeze(replica.key, [end](const std::optional<Failure>& failure) {
      end(DozeSteps::Outcome{.failure = failure});
    });
  } else if (workload_.traits().ends_with_rouse) {
    means.target.thaw(replica.key);
    part.outcome.emplace();
  } else {
    part.outcome = {.failure = Failure{.cause = "its settings no longer have resume steps"}};
  }
}

lifecycle::DozeObserved::Run DozeRun::progress() const {
  using enum lifecycle::DozeObserved::Run;
  bool any_failed = false;
  bool untouched = true;
  bool any_open = false;
  for (const auto& [replica, part] : parts_) {
    if (!workload_.dozes(replica)) {
      continue;
    }
    if (!part.outcome) {
      return under_way;
    }
    any_failed = any_failed || part.outcome->failure;
    untouched = untouched && part.outcome->untouched;
    any_open = any_open || part.outcome->open_ended;
  }
  if (!any_failed) {
    return done;
  }
  if (any_open) {
    return open_ended;
  }
  return untouched ? refused : failed;
}

std::string DozeRun::fault() const {
  for (const auto& [replica, part] : parts_) {
    if (part.outcome && part.outcome->failure && workload_.dozes(replica)) {
      return part.outcome->failure->cause;
    }
  }
  return "it had not ended after " + describe(workload_.now() - began_);
}

}  // namespace rouse::activator
