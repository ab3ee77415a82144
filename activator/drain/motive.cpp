#include "activator/drain/motive.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace rouse::activator {

Motive::~Motive() { end_order(OrderRefusal{"the service is gone"}); }

void Motive::take_order(const SleepOrder& order, OnOrderDone on_done) {
  const bool force = order.force || forced();
  if (!order_ || order_->reason < order.reason || order_->doze) {
    order_ = order;
  }
  order_->force = force;
  callers_.push_back(std::move(on_done));
}

DrainReason Motive::reason() const {
  if (committed_) {
    return *committed_;
  }
  if (workload_.tenure() >= Tenure::ending && workload_.traits().ends_with_rouse) {
    return DrainReason::removal;
  }
  if (order_) {
    return order_->reason;
  }
  if (lifecycle::dozing_at<lifecycle::Dozing::Lost>(workload_.lifecycle)) {
    return DrainReason::unresumable;
  }
  const auto is_unresponsive = std::bind_front(&Motive::unresponsive, this);
  const auto& replicas = workload_.observed().replicas;
  if (std::ranges::any_of(replicas, is_unresponsive)) {
    return DrainReason::unresponsive;
  }
  return workload_.outdated() ? DrainReason::outdated : DrainReason::idle;
}

unsigned Motive::goal() const {
  const unsigned size = workload_.size();
  switch (reason()) {
    case DrainReason::idle:
      return dozes() ? 0 : workload_.scaler.size(workload_.now(), size);
    case DrainReason::unresponsive: {
      const auto victims = std::ranges::count_if(workload_.observed().replicas,
                                                 std::bind_front(&Motive::unresponsive, this));
      return size - std::min(size, static_cast<unsigned>(victims));
    }
    default:
      return 0;
  }
}

// A shrink that is due comes first.
bool Motive::dozes() const {
  if (reason() != DrainReason::idle) {
    return reason() == DrainReason::eviction && ordered_to_doze();
  }
  const Instant now = workload_.now();
  return now >= workload_.dozes_at(workload_.scaler) &&
         now < workload_.scaler.falls_below(workload_.size());
}

Instant Motive::idle_due_at() const {
  return std::min(workload_.scaler.falls_below(workload_.size()),
                  workload_.dozes_at(workload_.scaler));
}

std::optional<std::string> Motive::hindrance() const {
  if (workload_.tenure() >= Tenure::ending) {
    if (reason() != DrainReason::removal) {
      return "the service is ending";
    }
    if (workload_.members.has_dependant_up()) {
      return "its dependants stop first";
    }
  }
  if (!workload_.policy.scaled || !workload_.leading()) {
    return "this replica does not size it";
  }
  if (workload_.stale() || !workload_.observed().size) {
    return "rouse's view of it is out of date";
  }
  if (const auto& ban = workload_.observed().shrink_ban; ban && workload_.size() > 0) {
    return ban->message;
  }
  if (workload_.waking()) {
    return "it is waking";
  }
  if (lifecycle::found_unready(workload_.lifecycle) && reason() < DrainReason::person) {
    return "rouse did not start its backend, which has never been ready";
  }
  return std::nullopt;
}

bool Motive::unresponsive(const Replica& replica) const {
  return workload_.members.any([&replica](const MemberState& member) {
    const auto listing = member.listings.find(replica.key);
    return listing != member.listings.end() && listing->second.unresponsive;
  });
}

void Motive::end_order(const std::optional<OrderRefusal>& refusal) {
  order_.reset();
  for (const OnOrderDone& caller : std::exchange(callers_, {})) {
    caller(refusal);
  }
}

}  // namespace rouse::activator
