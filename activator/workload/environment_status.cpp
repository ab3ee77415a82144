// How an Environment tells where it stands. None of this changes what it does.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "activator/members/gather.h"
#include "activator/workload/environment.h"
#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

constexpr size_t most_cron_jobs_named = 5;

std::string name_suspended(const std::vector<std::string>& names) {
  if (names.size() > most_cron_jobs_named) {
    return fmt::format("{} CronJobs are suspended", names.size());
  }
  return names.size() == 1 ? fmt::format("CronJob {} is suspended", names.front())
                           : fmt::format("CronJobs {} are suspended", fmt::join(names, ", "));
}

std::string what_holds_back(const Workload& workload) {
  const WorkloadState& state = workload.state();
  const MemberState* hindered =
      state.members.find([](const MemberState& member) { return !member.obstacle.empty(); });
  for (const std::string& obstacle :
       {state.size() == 0 ? state.needs_obstacle() : "", workload.waker().pool_obstacle(),
        state.observed().failure.value_or(Failure{}).cause,
        hindered != nullptr ? hindered->obstacle : state.observed().obstacle}) {
    if (!obstacle.empty()) {
      return fmt::format("{} ({})", workload.title(), obstacle);
    }
  }
  // A pod is ready for rouse before the nodes route other members' calls to it.
  return workload.title() +
         (state.any_ready() ? " (it is ready, but its Service may not lead to it yet)" : "");
}

// Of two that stay equally long it is the first, in whichever order they have answered.
Outlook longest_of(const std::vector<Outlook>& outlooks, Instant kept_until) {
  Outlook keeper{.idle_at = kept_until};
  for (const Outlook& outlook : outlooks) {
    if (!outlook.cause.empty() && (keeper.cause.empty() || outlook.idle_at > keeper.idle_at)) {
      keeper = {std::max(outlook.idle_at, keeper.idle_at), outlook.cause};
    }
  }
  return keeper;
}

}  // namespace

void Environment::inspect(Audience audience, std::function<void(Status)> callback) {
  audience_ = inspectors_.empty() || audience == Audience::person ? audience : audience_;
  inspectors_.push_back(std::move(callback));
  survey_timer_.start_soon();
}

void Environment::survey() {
  if (empty()) {
    all_.sweep_soon();
  }
  const auto outlooks = std::make_shared<std::vector<Outlook>>(seats_.size());
  const auto take =
      gather(seats_.size() + 1, [outlooks, kept_until = kept_until_, outlined = outline(),
                                 going = closed(),
                                 inspectors = std::exchange(inspectors_, {})](const Usage& usage) {
        Status whole = outlined;
        whole.usage = usage;
        whole.usage.backends.clear();
        whole.usage.waking = whole.usage.waking || whole.state == State::waking;
        if (whole.state == State::awake && !going) {
          const Outlook longest = whole.kept_up_by.empty() ? longest_of(*outlooks, kept_until)
                                                           : Outlook{end_of_time, whole.kept_up_by};
          whole.keeper = Keeper{.idle_at = longest.idle_at,
                                .cause = longest.cause,
                                .lasts = !whole.kept_up_by.empty(),
                                .holdback = whole.holdback};
          if (longest.idle_at != end_of_time) {
            whole.sleeps_at = longest.idle_at;
          }
        }
        for (const auto& inspector : inspectors) {
          inspector(whole);
        }
      });
  for (size_t count = 0; const Seat& seat : seats_) {
    seat.workload->look_ahead(
        audience_, [outlooks, take, place = count++](const Usage& usage, const Outlook& outlook) {
          outlooks->at(place) = outlook;
          take(usage);
        });
  }
  take({});
}

// What needs no poll.
Status Environment::outline() const {
  Status whole{.settings = std::make_shared<const config::Service>(config::Service{.name = name_}),
               .time = now(),
               .state = State::awake,
               .since = changed_at_,
               .scaled = true};
  whole.environment = name_;
  whole.is_environment = true;
  for (const Seat& seat : seats_) {
    const WorkloadState& workload = seat.workload->state();
    whole.desired += workload.size() > 0 ? 1U : 0U;
    whole.ready += workload.any_ready() && open_ ? 1U : 0U;
    if (const KeepAwake::Reason* pin = workload.keep_awake.find(KeepAwake::Kind::pin)) {
      whole.pinned_until = std::max(whole.pinned_until, std::optional(pin->until));
    }
    if (const std::string& holdback = seat.workload->holdback(); !holdback.empty()) {
      whole.holdback = fmt::format("{}: {}", seat.workload->title(), holdback);
    }
  }
  if (!leading()) {
    whole.leader = all_.peers->leader();
  }
  if (const std::string* job = running_job()) {
    whole.kept_up_by = fmt::format("Job {} is running", *job);
  } else if (const auto objected = leading() ? objection() : std::nullopt) {
    whole.kept_up_by = objected->message;
  }
  add_state(whole);
  if (!jobs().suspended.empty()) {
    whole.still_down = name_suspended(jobs().suspended);
    whole.about_environment += "; " + whole.still_down;
  }
  if (!jobs().obstacle.empty()) {
    whole.about_environment += "; " + jobs().obstacle;
  }
  return whole;
}

void Environment::add_state(Status& whole) const {
  const auto leaving = [](const Seat& seat) {
    return seat.attendance.leaving(seat.workload->state());
  };
  const auto awaited = std::ranges::find_if(seats_, &Seat::holds_up_others);
  const auto failed =
      std::ranges::find_if(seats_, [](const Seat& seat) { return seat.attendance.excused(); });
  std::string& text = whole.about_environment;
  if (closed() || (!open_ && !wanted_up() && std::ranges::any_of(seats_, leaving))) {
    whole.state = State::stopping;
    text = "going to sleep" + (whole.holdback.empty() ? "" : ": " + whole.holdback);
  } else if (!any_up() && !wanted_up()) {
    whole.state = State::asleep;
    text = terminating_ ? "asleep: its namespace is being deleted"
                        : "asleep: the next request wakes all of it";
  } else if (awaited != seats_.end()) {
    whole.state = State::waking;
    text = fmt::format("waking for {}: it waits for {}",
                       describe(now() - waking_since_.value_or(now())),
                       what_holds_back(*awaited->workload));
  } else if (failed != seats_.end() && whole.ready == 0) {
    whole.state = State::failing;
    text = "failing: no member is ready, such as " + what_holds_back(*failed->workload);
  } else if (failed != seats_.end()) {
    text = "; requests no longer wait for " + what_holds_back(*failed->workload);
  }
}

}  // namespace rouse::activator
