#include "activator/status/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "activator/status/clauses.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

constexpr std::string_view sleep_needs_every_peer =
    "it sleeps only once every replica finds it idle";

// Empty unless every ready backend is full.
std::string limit_clause(const Status& status) {
  const std::optional<unsigned>& limit = status.settings->scale.limit;
  return limit && status.ready > 0 && status.usage.in_flight >= size_t{*limit} * status.ready
             ? fmt::format(" by scale.limit ({})", *limit)
             : "";
}

std::string held_clause(const Status& status) {
  const Usage& usage = status.usage;
  return (usage.held == 0
              ? ""
              : fmt::format("; {} held{}", count_of_requests(usage.held), limit_clause(status))) +
         (usage.unreachable ? "; the last connection to " + usage.unreachable->text() + " failed"
                            : "") +
         clause("; rouse cannot open a connection: ", usage.shortage);
}

std::string title_of(const BackendStatus& backend) {
  return "backend " + (backend.address ? backend.address->text() : backend.name);
}

// Empty if no backend is busy.
std::string busy_clause(const Status& status) {
  const BackendStatus* backend = busy_backend(status);
  return backend == nullptr ? ""
                            : fmt::format("{} is busy ({})", title_of(*backend), backend->busy);
}

// Empty if it has no request.
std::string requests_clause(const Status& status) {
  const Usage& usage = status.usage;
  if (!usage.active()) {
    return "";
  }
  return fmt::format("{} in flight{}{}", count_of_requests(usage.in_flight), held_clause(status),
                     clause(usage.in_flight + usage.held == 1 ? ": " : "; the oldest is ",
                            oldest_request_clause(usage, status.time)));
}

std::string what_keeps_it_awake(const Status& status) {
  const std::string working = requests_clause(status);
  if (const std::string busy = busy_clause(status); !busy.empty()) {
    return busy + clause("; ", working);
  }
  if (status.usage.active() || status.in_use) {
    return working.empty() ? "another service of its workload has requests" : working;
  }
  const auto& visit = status.usage.last_visit;
  const auto calmed = std::ranges::max_element(status.backends, {}, &BackendStatus::last_busy);
  if (calmed != status.backends.end() && calmed->last_busy > status.usage.last_end) {
    return fmt::format("{} was busy until {} ago", title_of(*calmed),
                       describe(status.time - *calmed->last_busy));
  }
  if (status.woken_by && (!visit || visit->time < status.woken_by->time)) {
    return fmt::format("woken by {} {} ago", summary_of(*status.woken_by),
                       describe(status.time - status.woken_by->time));
  }
  if (visit) {
    return fmt::format("{} {} ago", summary_of(*visit), describe(status.time - visit->time));
  }
  return fmt::format("no request{} in the {} that it has been up",
                     status.unheard.empty() ? "" : " seen", describe(status.time - status.since));
}

std::string when_it_shrinks(const Status& status) {
  if (const auto draining = std::ranges::count(status.backends, true, &BackendStatus::draining)) {
    return fmt::format("; {} of {} backends draining{}", draining, status.desired,
                       clause(" to make room for ", status.successor));
  }
  if (!status.pool_obstacle.empty()) {
    return "; it would have more backends, but " + status.pool_obstacle;
  }
  if (status.desired > status.ready && status.scale.max) {
    return fmt::format("; {} of {} backends ready{}", status.ready, status.desired,
                       clause(": ", status.obstacle));
  }
  if (!status.shrinks_at || status.wanted >= status.desired) {
    return status.wanted > status.scale.max.value_or(status.wanted)
               ? fmt::format("; the load wants {} backends, but scale.max is {}", status.wanted,
                             *status.scale.max)
               : "";
  }
  return *status.shrinks_at > status.time
             ? fmt::format("; {} backends, and fewer in {}", status.desired,
                           describe(*status.shrinks_at - status.time))
             : fmt::format("; {} backends for now{}", status.desired,
                           clause(": ", status.holdback));
}

// Empty if only its use decides when it sleeps.
std::string what_rules_out_sleep(const Status& status) {
  if (std::string reason = lasting_reason_to_stay_up(status); !reason.empty()) {
    return reason;
  }
  if (status.scheduled_until && !status.pinned_until &&
      status.sleeps_at <= after(*status.scheduled_until, 1s)) {
    return *status.scheduled_until == end_of_time
               ? "its schedule always keeps it up"
               : "its schedule keeps it up for " + describe(*status.scheduled_until - status.time);
  }
  if (status.pinned_until && status.sleeps_at <= status.pinned_until) {
    return is_pinned_for_good(status)
               ? "pinned until it is put to sleep"
               : "pinned for " + describe(*status.pinned_until - status.time);
  }
  return {};
}

// For when the leader has not been heard.
std::string who_decides(const std::string& leader) {
  return leader.empty() ? "it stays up while no replica is the leader"
                        : fmt::format("replica {} decides when it sleeps", leader);
}

std::string when_it_sleeps(const Status& status) {
  if (std::string reason = what_rules_out_sleep(status); !reason.empty()) {
    return reason;
  }
  if (status.leader) {
    return who_decides(*status.leader);
  }
  if (status.stale || (status.sleeps_at && *status.sleeps_at < status.time - 1s)) {
    return "it stays up for now" + clause(": ", status.stale || status.holdback.empty()
                                                    ? status.obstacle
                                                    : status.holdback);
  }
  if (!status.unheard.empty()) {
    return std::string(sleep_needs_every_peer);
  }
  if (status.sleeps_at) {
    return "sleeps in " + describe(*status.sleeps_at - status.time) +
           (busy_backend(status) != nullptr ? " if it is idle by then"
                                            : pollers_clause(status, *status.sleeps_at));
  }
  return fmt::format("sleeps {} after {} ends", describe(status.last_retention),
                     busy_backend(status) != nullptr ? "that" : "the last request");
}

// Empty if it has no `doze`, or stays awake for a cause that is told already.
std::string when_it_dozes(const Status& status) {
  const DozeStatus& doze = status.doze;
  if (!doze.enabled) {
    return "";
  }
  if (!status.environment.empty()) {
    return "; a member of an environment does not doze";
  }
  std::string faults = clause("; its last pause failed: ", doze.pause_fault) +
                       clause("; its last resume failed: ", doze.resume_fault);
  if (!doze.due || status.leader) {
    return faults;
  }
  if (*doze.due < status.time - 1s) {
    return faults + "; it does not doze yet" + clause(": ", status.holdback);
  }
  return fmt::format("{}; dozes in {}{}", faults,
                     describe(std::max<Duration>(*doze.due - status.time, 0s)),
                     status.sleeps_at ? "" : pollers_clause(status, *doze.due));
}

std::string explain_dozing(const Status& status, const std::string& span) {
  const DozeStatus& doze = status.doze;
  const std::string successor = clause(" to make room for ", status.successor);
  if (!doze.paused) {
    return fmt::format(
        "dozing for {}{}: {}{}", span, successor,
        status.leader ? "the leader is pausing or resuming it" : "it is being paused",
        held_clause(status));
  }
  const bool refused = status.last_failure && status.last_failure->time >= status.since;
  return fmt::format("dozing for {}{}: it is {}{}{}; the next request resumes it; {}", span,
                     successor, doze.frozen ? "frozen" : "paused",
                     doze.paged_out ? ", and " + summary_of(*doze.paged_out) : "",
                     refused ? "; " + status.last_failure->failure.cause : "",
                     when_it_sleeps(status));
}

std::string explain_awake(const Status& status) {
  if (!status.scaled && status.settings->scaled()) {
    return "awake: its namespace is being deleted" + held_clause(status);
  }
  if (!status.scaled) {
    return (status.settings->tenancy ? "awake: no rouse/scale.* annotation asks for it to sleep"
                                     : "awake: static endpoints never sleep") +
           held_clause(status);
  }
  return fmt::format("awake: {}{}{}{}{}", what_keeps_it_awake(status), when_it_shrinks(status),
                     when_it_dozes(status),
                     status.environment.empty() ? "; " + when_it_sleeps(status) : "",
                     clause("; ", fmt::to_string(fmt::join(status.checks_passed_over, "; "))));
}

std::string explain_failing(const Status& status) {
  if (!status.last_failure || !status.scaled) {
    return "failing: it has no backend" + clause(": ", status.obstacle);
  }
  const std::string next = status.retry_at > status.time
                               ? "can try again in " + describe(status.retry_at - status.time)
                               : "the next request tries again";
  const size_t failed = failed_wakes_of(status);
  return fmt::format("failing: {} ({} ago); {}{}", status.last_failure->failure.cause,
                     describe(status.time - status.last_failure->time),
                     failed > 1 ? fmt::format("its last {} wakes have failed; ", failed) : "",
                     next);
}

std::string failed_wake_clause(const Status& status) {
  if (!status.last_failure || failed_wakes_of(status) == 0) {
    return "";
  }
  return fmt::format("; its last wake failed {} ago: {}",
                     describe(status.time - status.last_failure->time),
                     status.last_failure->failure.cause);
}

std::string when_the_whole_sleeps(const Status& status, const Keeper& keeper) {
  if (status.leader) {
    return "; " + who_decides(*status.leader);
  }
  if (keeper.idle_at == end_of_time) {
    return "";
  }
  if (!status.unheard.empty() && (keeper.idle_at > status.time || keeper.holdback.empty())) {
    return clause("; ", sleep_needs_every_peer);
  }
  if (keeper.idle_at > status.time) {
    return "; it sleeps in " + describe(keeper.idle_at - status.time) +
           pollers_clause(status, keeper.idle_at);
  }
  return keeper.holdback.empty() ? "; it is about to sleep"
                                 : "; it stays up for now: " + keeper.holdback;
}

std::string explain_environment(const Status& status) {
  if (!status.keeper) {
    return status.about_environment;
  }
  return fmt::format("awake: {}{}{}", status.keeper->cause,
                     when_the_whole_sleeps(status, *status.keeper), status.about_environment);
}

std::string environment_clause(const Status& status) {
  if (status.environment.empty()) {
    return "";
  }
  return fmt::format(
      "; {}its environment {} is {}",
      status.parked ? "someone else has scaled it to 0, so it does not wake with the others; " : "",
      status.environment, explain_environment(status));
}

std::string explain_state(const Status& status) {
  const std::string span = describe(status.time - status.since);
  if (status.exiting) {
    return fmt::format("stopping for {}: rouse is exiting{}", span,
                       clause("; ", busy_clause(status)));
  }
  switch (status.state) {
    case State::asleep:
      if (!status.synced) {
        return "asleep as far as rouse knows: it is still finding out whether a backend runs" +
               clause("; ", status.obstacle);
      }
      return fmt::format(
          "asleep for {}{}: the next request wakes it{}{}{}", span,
          clause(" to make room for ", status.successor),
          status.wakes_at ? ", or its schedule in " + describe(*status.wakes_at - status.time) : "",
          clause("; ", status.obstacle), failed_wake_clause(status));
    case State::waking:
      return fmt::format("waking for {}{}{}{}{}", span, clause(": ", status.obstacle),
                         clause("; its last resume failed: ", status.doze.resume_fault),
                         clause("; ", busy_clause(status)), held_clause(status));
    case State::awake:
      return explain_awake(status);
    case State::dozing:
      return explain_dozing(status, span);
    case State::stopping:
      return fmt::format("stopping for {}: its backends {}{}{}{}", span,
                         status.out_of_reach ? "are out of reach" : "have been told to exit",
                         clause(" to make room for ", status.successor),
                         clause("; ", status.obstacle), held_clause(status));
    case State::failing:
      break;
  }
  return explain_failing(status);
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array names{"asleep", "waking", "awake", "stopping", "failing", "dozing"};
  return names.at(static_cast<size_t>(state));
}

std::string summary_of(const Visit& visit) {
  if (visit.method.empty()) {
    return "a connection from " + visit.client.text();
  }
  return fmt::format("{} {} from {}{}", visit.method, visit.path, visit.client.text(),
                     visit.user_agent.empty() ? "" : " (" + visit.user_agent + ")");
}

std::string summary_of(const PagedOut& paged_out) {
  if (paged_out.bytes == 0) {
    return "none of its memory is paged out" + clause(", since ", paged_out.why_none);
  }
  return fmt::format("{:.1f} MiB of its memory is paged out{}",
                     static_cast<double>(paged_out.bytes) / (1 << 20),
                     clause(", and no more, since ", paged_out.why_none));
}

std::string describe_autoscaler(const std::string& autoscaler) {
  return autoscaler +
         " sizes it, so rouse ignores scale.max and only wakes it and puts it to sleep";
}

std::string describe_conflicting_manager(const std::string& conflicting_manager) {
  return conflicting_manager + " keeps undoing the sizes that rouse sets";
}

std::string obstacle_to_sleep(const Status& status) {
  if (!status.scaled) {
    return "rouse does not scale it";
  }
  if (!status.environment.empty() && !status.is_environment) {
    return "it sleeps only with its environment";
  }
  if (status.scale.min > 0) {
    return fmt::format("scale.min keeps {} up", status.scale.min);
  }
  for (const std::string& obstacle :
       {status.shrink_ban, status.kept_up_by, busy_clause(status),
        status.usage.active() ? count_of_requests(status.usage.in_flight + status.usage.held) : "",
        status.unheard.empty() ? "" : "replica " + status.unheard.front() + " is not heard",
        status.leader ? who_decides(*status.leader) : "", status.stale ? status.obstacle : ""}) {
    if (!obstacle.empty()) {
      return obstacle;
    }
  }
  return status.usage.waking ? "it is waking" : "";
}

std::string explain(const Status& status) {
  if (status.is_environment) {
    return explain_environment(status) + unheard_clause(status);
  }
  return explain_state(status) + crashes_clause(status) + mishaps_clause(status) +
         environment_clause(status) +
         clause(status.devices.size() == 1 ? "; on device " : "; on devices ",
                fmt::to_string(fmt::join(status.devices, ", "))) +
         clause("; its new settings wait: ", status.change_awaits) +
         clause("; ", status.about_callers) +
         (status.autoscaler.empty() ? "" : "; " + describe_autoscaler(status.autoscaler)) +
         (status.conflicting_manager.empty()
              ? ""
              : "; " + describe_conflicting_manager(status.conflicting_manager)) +
         unheard_clause(status);
}

}  // namespace rouse::activator
