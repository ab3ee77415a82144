// How an Environment goes to sleep.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "activator/members/gather.h"
#include "activator/workload/environment.h"
#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// A request that comes to another peer during a descent waits for up to this long.
constexpr Duration closure_poll_interval = 100ms;
constexpr Duration descent_retry = 1s;

// What keeps a workload up, whatever its use, as a clause. Empty if nothing does.
std::string what_bars_a_stop(const Workload& workload) {
  const WorkloadState& state = workload.state();
  if (!state.synced() || state.stale()) {
    return fmt::format("rouse's view of {} is out of date", workload.title());
  }
  if (const auto& ban = state.observed().shrink_ban; ban && state.size() > 0) {
    return ban->message;
  }
  for (const KeepAwake::Reason& reason : state.keep_awake.reasons()) {
    if (reason.kind != KeepAwake::Kind::pin && reason.kind != KeepAwake::Kind::start) {
      return fmt::format("{} is kept up by {}", workload.title(), reason.name);
    }
  }
  return {};
}

bool stops_first(const WorkloadState& workload) {
  return !is_awaited(workload) && workload.members.needed_since() == end_of_time;
}

}  // namespace

Instant Environment::sync_sleep() {
  std::erase_if(jobs_passed_over_, [this](const std::string& name) {
    return std::ranges::find(jobs().running, name) == jobs().running.end();
  });
  retention_ = {};
  for (const Seat& seat : seats_) {
    retention_ = std::max(retention_, seat.workload->state().scaler.last_retention());
  }
  Instant next = end_of_time;
  if (descent_) {
    next = advance(*descent_);
  }
  idle_at_ = idle_at();
  if (descent_) {
    return next;
  }
  if (now() < idle_at_) {
    due_since_ = end_of_time;
    return any_up() ? idle_at_ : end_of_time;
  }
  due_since_ = std::min(due_since_, now());
  if (any_up() && all_found_idle(due_since_)) {
    begin_descent(std::nullopt);
  }
  return end_of_time;
}

// The end of a Job restarts no retention, or a frequent CronJob would keep it awake for ever.
Instant Environment::idle_at() const {
  const auto waking = [](const Seat& seat) { return seat.workload->state().waking(); };
  if (objection() || (!descent_ && !any_up()) ||
      (waking_since_ && std::ranges::any_of(seats_, waking))) {
    return end_of_time;
  }
  Instant time = kept_until_;
  for (const Seat& seat : seats_) {
    time = std::max(time, seat.workload->state().scaler.own_idle_at());
  }
  return time;
}

std::optional<OrderRefusal> Environment::objection() const {
  if (terminating_) {
    return {{"its namespace is being deleted"}};
  }
  for (const Seat& seat : seats_) {
    if (std::string bar = what_bars_a_stop(*seat.workload); !bar.empty()) {
      return OrderRefusal{std::move(bar)};
    }
  }
  if (!jobs().synced || jobs().stale) {
    return {{"rouse's view of its Jobs is out of date"}};
  }
  if (!leading() || !closed_by_.empty()) {
    return {{"another replica decides when it sleeps"}};
  }
  if (const std::string* job = running_job()) {
    return OrderRefusal{fmt::format("Job {} is running", *job), OrderRefusal::Code::needs_force};
  }
  return std::nullopt;
}

bool Environment::all_found_idle(Instant since) const {
  return std::ranges::all_of(seats_, [since](const Seat& seat) {
    const WorkloadState& workload = seat.workload->state();
    return !workload.observed().resizing &&
           (workload.size() == 0 || seat.workload->found_idle_at() >= since);
  });
}

void Environment::sleep(bool force, OnOrderDone on_done) {
  if (!leading()) {
    all_.peers->relay_sleep(std::string(peer_prefix) + name_, force, std::move(on_done));
    return;
  }
  if (force) {
    jobs_passed_over_ = jobs().running;
  }
  if (const auto objected = objection()) {
    jobs_passed_over_.clear();
    on_done(objected);
    return;
  }
  const SleepOrder order{.force = force, .deadline = after(now(), all_.drain_timeout)};
  if (!descent_) {
    begin_descent(order);
  }
  Descent& descent = *descent_;
  descent.order = descent.order.value_or(order);
  descent.order->force = descent.order->force || force;
  descent.callers.push_back(std::move(on_done));
  for (const Seat& seat : seats_) {
    seat.workload->sleep_with_environment(
        *descent.order, descent.lifeline.guard([this, &descent, title = seat.workload->title()](
                                                   const std::optional<OrderRefusal>& refusal) {
          if (refusal && !descent.refusal) {
            descent.refusal =
                OrderRefusal{fmt::format("{}: {}", title, refusal->message), refusal->code};
          }
          schedule();
        }));
  }
  schedule();
}

void Environment::begin_descent(std::optional<SleepOrder> order) {
  descent_ = std::make_unique<Descent>();
  descent_->stage_began = now();
  descent_->order = order;
  reopen_timer_.stop();
  take_attendance();
  give_terms();
  for (const Seat& seat : seats_) {
    seat.workload->end_retries();
  }
  schedule();
}

Instant Environment::advance(Descent& descent) {
  using enum Descent::Stage;
  const std::optional<OrderRefusal> refusal = setback(descent);
  const bool stopped = descent.stage >= callers && !any_up();
  if (refusal || stopped) {
    end_descent(stopped ? std::nullopt : refusal);
    return end_of_time;
  }
  const Instant overdue = after(descent.stage_began, all_.drain_timeout);
  const auto lingers = [this, overdue](const Seat& seat) {
    const WorkloadState& workload = seat.workload->state();
    return stops_first(workload) && !workload.vacant() && (workload.size() > 0 || now() < overdue);
  };
  if ((descent.stage == closing && descent.confirmed && jobs().settled) ||
      (descent.stage == checking && all_found_idle(descent.stage_began)) ||
      (descent.stage == callers && std::ranges::none_of(seats_, lingers))) {
    descent.stage = static_cast<Descent::Stage>(static_cast<int>(descent.stage) + 1);
    descent.stage_began = now();
    schedule();
    if (descent.stage == callers) {
      Log(name_).info("the environment goes to sleep");
    }
  }
  if (now() >= descent.next_poll) {
    poll_closure(descent);
  }
  return descent.next_poll;
}

std::optional<OrderRefusal> Environment::setback(const Descent& descent) {
  if (auto refusal = descent.refusal ? descent.refusal : objection()) {
    return refusal;
  }
  if (descent.order) {
    const auto woken = std::ranges::find_if(seats_, [](const Seat& seat) {
      return seat.workload->state().size() > 0 && !seat.workload->ordered_to_sleep();
    });
    return woken == seats_.end()
               ? std::nullopt
               : std::optional(OrderRefusal{woken->workload->title() + " has been started again"});
  }
  if (has_cause_to_wake()) {
    kept_until_ = after(now(), retention_);
  } else if (now() >= idle_at()) {
    return std::nullopt;
  }
  return {{"it is in use"}};
}

bool Environment::may_stop(const Seat& seat) const {
  using enum Descent::Stage;
  return descent_ && (descent_->stage == rest ||
                      (descent_->stage == callers && stops_first(seat.workload->state())));
}

// It also renews the closure at the peers.
void Environment::poll_closure(Descent& descent) {
  descent.next_poll = end_of_time;
  const auto on_answer = descent.lifeline.guard([this, &descent](const Usage& usage) {
    if (!usage.doubt.empty()) {
      descent.refusal = OrderRefusal{usage.doubt};
    } else if (!descent.order && (usage.active() || usage.waking)) {
      descent.refusal = OrderRefusal{"it is in use"};
      kept_until_ = after(now(), retention_);
    }
    descent.confirmed = true;
    descent.next_poll = now() + closure_poll_interval;
    schedule();
  });
  const auto take = gather(all_.peers != nullptr ? 2 : 1, on_answer);
  poll_usage(take);
  if (all_.peers != nullptr) {
    all_.peers->poll_usage(std::string(peer_prefix) + name_, {.all_but = std::set<std::string>()},
                           take);
  }
}

void Environment::poll_usage(std::function<void(const Usage&)> callback) const {
  const auto take = gather(seats_.size() + 1, std::move(callback));
  for (const Seat& seat : seats_) {
    seat.workload->state().poll_usage([take](const Usage& usage) {
      take({.in_flight = usage.in_flight, .held = usage.held, .waking = usage.waking});
    });
  }
  take({});
}

void Environment::end_descent(const std::optional<OrderRefusal>& refusal) {
  const std::vector<OnOrderDone> callers = std::move(descent_->callers);
  if (refusal && descent_->stage >= Descent::Stage::callers) {
    Log(name_).info("the environment stays awake after all: {}", refusal->message);
  }
  descent_.reset();
  due_since_ = end_of_time;
  kept_until_ = refusal ? std::max(kept_until_, now() + descent_retry) : Instant{};
  if (refusal) {
    jobs_passed_over_.clear();
  }
  for (const Seat& seat : seats_) {
    seat.workload->call_off_sleep();
  }
  if (all_.peers != nullptr) {
    reopen_by_ = now() + Cordons::life;
    reopen_peers();
  }
  for (const OnOrderDone& caller : callers) {
    caller(refusal);
  }
}

// It is repeated until all have heard, or their closure has lapsed.
void Environment::reopen_peers() {
  all_.peers->poll_usage(std::string(peer_prefix) + name_, {},
                         lifeline_.guard([this](const Usage& usage) {
                           if (!usage.doubt.empty() && !descent_ && now() < reopen_by_) {
                             reopen_timer_.start(2 * closure_poll_interval);
                           }
                         }));
}

void Environment::answer_poll(const std::string& peer, bool closes,
                              std::function<void(const Usage&)> callback) {
  if (closes) {
    closed_by_[peer] = now() + Cordons::life;
  } else {
    closed_by_.erase(peer);
  }
  reconcile();
  poll_usage(std::move(callback));
}

}  // namespace rouse::activator
