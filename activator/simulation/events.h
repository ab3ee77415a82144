#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

namespace rouse::activator::simulation {

// Each is a line of the trace and a row of the summary, and must happen in any long run.
inline constexpr auto event_names = std::to_array<std::string_view>({
    "request arrives",
    "request finds a dormant service",
    "request is held",
    "request gets a backend",
    "request fills a limit",
    "request cannot connect",
    "request ends: served",
    "request ends: cancelled",
    "request ends: backend died",
    "request ends: cut by an order",
    "request ends: peer died",
    "request ends: no_route",
    "request ends: hold_full",
    "request ends: hold_timeout",
    "request ends: wake_failed",
    "request ends: asleep",
    "request ends: dismissed",
    "member calls",
    "member's call is cut",
    "pod starts",
    "pod is ready",
    "pod hangs",
    "pod fails to start",
    "pod crashes",
    "pod is deleted",
    "pod is stopped",
    "pod is stopped at work by an order",
    "pod is stopped for an edit",
    "pod has gone",
    "pod is paused",
    "process is frozen",
    "pod is resumed",
    "paused pod is stopped",
    "step fails",
    "step hangs",
    "rollout begins",
    "rollout replaces a pod",
    "rollout ends",
    "reading is idle",
    "reading is busy",
    "reading fails",
    "resize is asked for",
    "resize wakes",
    "resize grows",
    "resize shrinks",
    "resize puts to sleep",
    "resize conflicts",
    "resize is refused",
    "resize is in doubt",
    "outsider resizes",
    "job starts",
    "job ends",
    "cron job is suspended",
    "cron job is resumed",
    "environment is released",
    "environment is deleted",
    "pool is full",
    "pool evicts",
    "pool counts a doze",
    "pool lends a dozer's device",
    "watch is lost",
    "watch is known to be stale",
    "watch resyncs",
    "reload changes a service",
    "reload changes a command",
    "reload undoes a command",
    "reload removes a service",
    "reload adds a service",
    "order to wake",
    "order to pin",
    "order to sleep",
    "order to restart",
    "order is carried out",
    "order is refused",
    "status is read",
    "status is read on the side",
    "view has another peer's request",
    "lease is taken",
    "lease is lost",
    "lease is released",
    "peer starts",
    "peer falls silent",
    "peer is heard again",
    "peer crashes",
    "peer steps down",
    "peer exits",
    "message is lost",
    "message comes late",
    "thread stalls",
    "faults end",
    "all is at rest",
});

// A name that is not in the list does not compile.
struct Event {
  consteval Event(const char* name)
      : index(static_cast<size_t>(std::ranges::find(event_names, name) - event_names.begin())),
        text(event_names.at(index)) {}

  size_t index;
  std::string_view text;
};

using Tally = std::array<uint64_t, event_names.size()>;

}  // namespace rouse::activator::simulation
