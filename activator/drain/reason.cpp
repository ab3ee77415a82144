#include "activator/drain/reason.h"

namespace rouse::activator {
namespace {

using Objection = std::optional<OrderRefusal>;

bool is_kept_by(const DrainFindings& found, KeepAwake::Kind kind) {
  return found.keep_awake.find(kind) != nullptr;
}

bool is_pinned(const DrainFindings& found) {
  return is_kept_by(found, KeepAwake::Kind::pin) || found.usage.pinned_until > found.now;
}

bool is_kept_by_settings(const DrainFindings& found) {
  return is_kept_by(found, KeepAwake::Kind::min) || is_kept_by(found, KeepAwake::Kind::schedule);
}

Objection unless_forced(const char* message) {
  return {{message, OrderRefusal::Code::needs_force}};
}

Objection objection_of_work(const SleepOrder& order, const DrainFindings& found) {
  if (found.busy) {
    return unless_forced("a backend is busy, and only --force would stop it");
  }
  if (!order.force && found.now >= order.deadline && found.usage.in_flight > 0) {
    return unless_forced("its requests have not ended, and only --force would cut them");
  }
  return std::nullopt;
}

Objection objection_to_person(const SleepOrder& order, const DrainFindings& found) {
  if (found.usage.needed) {
    return {{"another service needs it"}};
  }
  if (is_kept_by_settings(found)) {
    return {{"its settings keep it up"}};
  }
  return objection_of_work(order, found);
}

// A dependant may call it directly, and rouse can neither see nor hold those calls.
Objection objection_to_restart(const SleepOrder& order, const DrainFindings& found) {
  if (found.usage.relied_on && !order.force) {
    return unless_forced("a service that needs it is running, and only --force would stop it");
  }
  return objection_of_work(order, found);
}

Objection objection_to_eviction(const SleepOrder& order, const DrainFindings& found) {
  if (found.busy) {
    return {{"a backend is busy"}};
  }
  if (found.usage.relied_on) {
    return {{"another service needs it"}};
  }
  if (is_kept_by_settings(found)) {
    return {{"its settings keep it up"}};
  }
  if (is_pinned(found)) {
    return {{"it is pinned"}};
  }
  if (is_kept_by(found, KeepAwake::Kind::start)) {
    return {{"a backend is starting"}};
  }
  if (found.now >= order.deadline) {
    return {{found.usage.in_flight > 0 ? "its requests have not ended"
                                       : "it was not found idle in time"}};
  }
  return std::nullopt;
}

}  // namespace

std::optional<OrderRefusal> objection_to(DrainReason reason, const SleepOrder& order,
                                         const DrainFindings& found) {
  switch (reason) {
    case DrainReason::person:
      return objection_to_person(order, found);
    case DrainReason::restart:
      return objection_to_restart(order, found);
    case DrainReason::eviction:
      return objection_to_eviction(order, found);
    case DrainReason::outdated:
      // The new settings may be what mends a start that hangs, so a pin does not hold that up.
      if (is_pinned(found) && !found.never_used) {
        return {{"it is pinned"}};
      }
      [[fallthrough]];
    case DrainReason::removal:
      return found.busy ? Objection{{"a backend is busy"}} : std::nullopt;
    case DrainReason::idle:
    case DrainReason::unresponsive:
    case DrainReason::unresumable:
      break;
  }
  return std::nullopt;
}

}  // namespace rouse::activator
