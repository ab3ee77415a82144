#include "activator/drain/drain.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

// What is running now counts as use for this much longer, so that even a retention of 0 covers it.
constexpr Duration use_margin = 20ms;
// The same for being needed, which lasts for hours and should not be asked about all the time.
constexpr Duration need_margin = 1s;
// For a controller to act on a size, and for the watch to show that.
constexpr Duration unseen_victims_limit = 2s;
// A backend that was silent only since it had a long request answers its probe within this.
constexpr Duration recovery_grace = 2s;
// Trial cordons hold requests for at most this share of the time.
constexpr int trial_pause_factor = 20;
// A restart has time for one trial, so that is a long one.
constexpr Duration restart_trial = 10s;

// The backends' counts include those calls, and the totals do not.
Usage without_member_calls(Usage usage) {
  usage.last_end_unlisted = std::min(usage.last_end_unlisted, usage.last_end);
  for (auto& [replica, backend] : usage.backends) {
    backend.in_flight = std::min(backend.in_flight, usage.in_flight);
    backend.last_end = std::min(backend.last_end, usage.last_end);
  }
  return usage;
}

}  // namespace

Drain::Drain(WorkloadState& workload, Cordons& cordons, WorkWatch& work,
             const Duration& drain_timeout, Callbacks callbacks)
    : workload_(workload),
      cordons_(cordons),
      work_(work),
      drain_timeout_(drain_timeout),
      callbacks_(std::move(callbacks)) {}

bool Drain::holds_for_doze() const {
  return std::holds_alternative<Dozing>(phase_) && motive_.dozes() && !work_.monitor().any_busy();
}

bool Drain::cordons_for_doze() const {
  const auto* cordoned = std::get_if<Cordoned>(&phase_);
  return cordoned != nullptr ? cordoned->for_doze : std::holds_alternative<Dozing>(phase_);
}

void Drain::end_doze(const std::optional<OrderRefusal>& refusal) {
  if (std::holds_alternative<Dozing>(phase_)) {
    rest();
  }
  if (ordered_to_doze()) {
    motive_.end_order(refusal);
  }
}

void Drain::sync_doze() {
  if (std::holds_alternative<Dozing>(phase_) && !holds_for_doze()) {
    rest();
  }
  const bool pausing = lifecycle::dozing_at<lifecycle::Dozing::Pausing>(workload_.lifecycle);
  if (ordered_to_doze() && !pausing && !workload_.can_doze()) {
    workload_.paused() ? end_doze(std::nullopt) : end_doze(OrderRefusal{"it cannot doze now"});
  }
}

lifecycle::DrainPhase Drain::phase() const {
  using enum lifecycle::DrainPhase;
  if (const auto* stopping = std::get_if<Stopping>(&phase_)) {
    return stopping->cut.size == 0 ? stopping_all : some_cordoned;
  }
  const auto& staying = cordons_.in_force().all_but;
  if (!staying) {
    return none;
  }
  return staying->empty() ? all_cordoned : some_cordoned;
}

Instant Drain::reconcile() {
  const Instant now = workload_.now();
  const ObservedScale& observed = workload_.observed();
  scrutiny_.sync();
  if (auto* stopping = std::get_if<Stopping>(&phase_)) {
    if (const Instant until = await_stop(*stopping); until > now) {
      return until;
    }
    finish(std::move(*stopping));
  }
  sync_doze();
  if (std::exchange(last_reason_, reason()) != reason()) {
    rest();
    reconsider();
    holdback_.clear();
    polls_.reset();
    trials_.reset();
    next_trial_ = now;
    reason_since_ = now;
  }
  const std::optional<std::string> hindered = motive_.hindrance();
  const unsigned floor = reason() == DrainReason::idle ? workload_.policy.scale.min : 0;
  if (hindered || observed.resizing || workload_.size() <= floor || cordons_.set_by_peer()) {
    rest();
    reconsider();
    holdback_.clear();
    doubt_since_ = end_of_time;
    if (hindered) {
      motive_.end_order(OrderRefusal{*hindered});
    } else if (workload_.size() == 0 && !observed.resizing) {
      motive_.end_order(std::nullopt);
    }
    return end_of_time;
  }
  if (const auto* cordoned = std::get_if<Cordoned>(&phase_);
      cordoned != nullptr && cordon_is_outlived(*cordoned)) {
    rest();
  }
  if (const Instant due = poll_due_at(); now < due) {
    return due;
  }
  poll_usage();
  return end_of_time;
}

// Tells until when the stop may yet go on.
Instant Drain::await_stop(Stopping& stopping) {
  if (workload_.observed().resizing) {
    return end_of_time;
  }
  stopping.until = std::min(stopping.until, workload_.now() + unseen_victims_limit);
  return workload_.size() < stopping.from ? stopping.until : Instant{};
}

bool Drain::cordon_is_outlived(const Cordoned& cordoned) const {
  const auto holds_requests = [](const MemberState& member) { return member.demand.has_value(); };
  return motive_.goal() > cordoned.goal ||
         (reason() == DrainReason::idle && cordoned.total && workload_.members.any(holds_requests));
}

Instant Drain::poll_due_at() const {
  if (std::holds_alternative<Dozing>(phase_)) {
    return end_of_time;
  }
  const Instant due = std::max(next_poll_, retry_at_);
  const BusyMonitor& monitor = work_.monitor();
  // Work that comes in spurts is missed unless a replica that has shown some is read throughout.
  const bool watched = std::ranges::any_of(
      workload_.observed().replicas,
      [this](const Replica& replica) { return work_.protected_until(replica) > workload_.now(); });
  if (!std::holds_alternative<Resting>(phase_) || reason() != DrainReason::idle || watched) {
    return due;
  }
  const Instant removal = motive_.idle_due_at();
  const bool early = monitor.enabled() && !workload_.sealed() && removal != end_of_time;
  return std::max(due, early ? removal - reading_lead : removal);
}

void Drain::poll_usage() {
  if (std::exchange(polling_, true)) {
    return;
  }
  polled_at_ = workload_.now();
  cordons_.poll_usage(lifeline_.guard([this, epoch = cordons_.epoch()](const Usage& usage) {
    polling_ = false;
    absorb(usage);
    if (epoch == cordons_.epoch() && reason() == last_reason_ && !stopping() &&
        !std::holds_alternative<Dozing>(phase_) && !workload_.observed().resizing &&
        !cordons_.set_by_peer() && !motive_.hindrance()) {
      decide(usage);
    }
    callbacks_.on_change();
  }));
}

void Drain::absorb(const Usage& usage) {
  scrutiny_.absorb(usage);
  note_use(usage, workload_.scaler);
}

void Drain::note_use(const Usage& usage, Scaler& scaler) const {
  const Instant now = workload_.now();
  if (usage.active() || work_.monitor().any_busy()) {
    scaler.note_use(now + use_margin);
  }
  if (usage.needed) {
    scaler.note_use(now + need_margin);
  }
  std::optional<Instant> last_use = usage.last_end;
  for (const Replica& replica : workload_.observed().replicas) {
    last_use = std::max(last_use, work_.monitor().last_busy(replica.key));
  }
  if (last_use) {
    scaler.note_use(*last_use);
  }
  scaler.pin(std::max(usage.pinned_until, workload_.keep_awake.until()));
}

void Drain::decide(const Usage& usage) {
  const Instant now = workload_.now();
  holdback_ = usage.doubt;
  doubt_since_ = usage.doubt.empty() ? end_of_time : std::min(doubt_since_, now);
  if (!usage.doubt.empty() || usage.waking) {
    rest();
    motive_.end_order(OrderRefusal{usage.doubt.empty() ? "it is waking" : usage.doubt});
    next_poll_ = now + 1s;
    return;
  }
  next_poll_ = end_of_time;
  scrutiny_.limit_blindness(drain_timeout_);
  const std::optional<OrderRefusal> objected = objection(usage);
  if (objected && ordered()) {
    motive_.end_order(objected);
    reconsider();
    return;
  }
  // A connection pool would otherwise keep it from ever being read, or from sleeping.
  const Usage counted = member_calls_count() ? usage : without_member_calls(usage);
  read_checks(counted);
  if (objected) {
    rest();
    holdback_ = objected->message;
    reason_since_ = now;
    next_poll_ = std::min(next_poll_, now + 1s);
  } else if (motive_.goal() < workload_.size()) {
    next_poll_ = std::min(next_poll_, now + polls_.next());
    const ShrinkPlan plan = plan_shrink(
        workload_.observed(), candidates(motive_.goal() == 0 ? counted : usage), motive_.goal());
    if (!awaits_environment(plan, usage)) {
      act_on(plan, usage);
    }
  } else {
    rest();
    polls_.reset();
    next_poll_ = std::min(next_poll_, std::max(motive_.idle_due_at(), now + use_margin));
  }
}

std::optional<OrderRefusal> Drain::objection(const Usage& usage) const {
  return objection_to(reason(), motive_.order().value_or(SleepOrder{}),
                      {.usage = usage,
                       .keep_awake = workload_.keep_awake,
                       .busy = scrutiny_.finds_work(),
                       .never_used = scrutiny_.seems_unused(),
                       .now = workload_.now()});
}

void Drain::read_checks(const Usage& usage) {
  if (scrutiny_.level() == Scrutiny::Level::none) {
    return;
  }
  const Instant now = workload_.now();
  const Duration interval = work_.monitor().interval();
  const bool for_idleness = reason() == DrainReason::idle;
  const Instant removal = for_idleness ? motive_.idle_due_at() : reason_since_;
  // Work puts off a stop for a retention, but a doze only as a request does.
  const bool for_shrink = for_idleness && removal == workload_.scaler.falls_below(workload_.size());
  // Between frequent requests a reading would be out of date at once.
  const Duration lull = removal <= now + 1s ? 0s : interval;
  const Instant again = work_.read(usage, [&](const Replica& replica) -> std::optional<Instant> {
    const Instant protected_until = work_.protected_until(replica);
    const bool quiet =
        usage.in_flight_on(replica.key) == 0 &&
        (usage.last_end_on(replica.key) + lull <= now || !cordons_.in_force().admits(replica.key));
    if (!quiet || (removal > now + reading_lead && protected_until <= now)) {
      return std::nullopt;
    }
    return for_shrink ? std::max(removal, protected_until) : removal;
  });
  // A replica that was passed over for its requests may be quiet by the time that it is due.
  next_poll_ = std::min({again, now + interval, removal > now + 1s ? removal - 1s : end_of_time});
}

bool Drain::member_calls_count() const {
  const auto& terms = workload_.environment;
  return !terms || (terms->may_stop && workload_.now() < terms->calls_count_until) ||
         (motive_.goal() > 0 && std::holds_alternative<Cordoned>(phase_));
}

// Until its turn comes a member only reports that it is idle, and goes on serving the others.
bool Drain::awaits_environment(const ShrinkPlan& plan, const Usage& usage) {
  const auto& terms = workload_.environment;
  if (!terms || motive_.goal() > 0) {
    return false;
  }
  const bool called =
      workload_.now() < terms->calls_count_until &&
      std::ranges::any_of(
          usage.backends, [](const auto& backend) { return backend.second.in_flight > 0; });
  if (terms->may_stop) {
    if (!usage.relied_on && (!called || std::holds_alternative<Cordoned>(phase_))) {
      return false;
    }
    holdback_ = usage.relied_on ? "its dependants stop first" : "other members are connected to it";
  } else if (called && workload_.members.any([](const MemberState& member) {
               return member.settings->speaks_http();  // An open tunnel shows no work.
             })) {
    holdback_ = "a call to it is in progress";
  } else if (plan.goal.size > 0 || !plan.goal_is_idle) {
    holdback_ = "it waits for its busy checks to find it idle";
  } else if (usage.held == 0 || reason() == DrainReason::person) {
    found_idle_at_ = polled_at_;
  }
  rest();
  return true;
}

void Drain::act_on(const ShrinkPlan& plan, const Usage& usage) {
  const bool for_idleness = reason() == DrainReason::idle;
  // Without `max` rouse writes no size between.
  const bool in_one_step =
      reason() != DrainReason::unresponsive && (!for_idleness || !workload_.scaler.scale().max);
  const unsigned most = in_one_step ? motive_.goal() : workload_.size() - 1;
  // Even a shrink with no victim would take the pod that a rollout is about to create.
  const bool rolling_out = workload_.observed().rolling_out && workload_.starts.until();
  const bool possible = plan.goal.size <= most && !(for_idleness && rolling_out);
  // A backlog asks for few backends, but has a use for every one that is there or on its way.
  const bool would_stall = for_idleness && (usage.held > 0 || (plan.total && !plan.goal_is_idle));
  const auto* cordoned = std::get_if<Cordoned>(&phase_);
  if (!possible || would_stall) {
    rest();
    holdback_ =
        usage.held > 0 ? "requests are waiting for a backend" : explain_wait(plan, possible);
  } else if (cordoned != nullptr && cordoned->for_doze == motive_.dozes() &&
             plan.step.size <= most) {
    conclude(plan.step, usage);
  } else if (reason() == DrainReason::outdated || (reason() == DrainReason::restart && !forced())) {
    seek_quiet_moment(plan, usage);
  } else {
    cordon(plan);
  }
}

// The service serves on until its backends are idle. Under steady load they never are, so now and
// then new requests are held for a moment, to see whether the running ones are short.
void Drain::seek_quiet_moment(const ShrinkPlan& plan, const Usage& usage) {
  const Instant now = workload_.now();
  holdback_ =
      usage.in_flight > 0 ? "its requests have not ended" : "its busy checks are being read";
  if (const auto* cordoned = std::get_if<Cordoned>(&phase_)) {
    if (usage.in_flight > 0 && now >= cordoned->trial_ends) {
      rest();
    } else if (now < cordoned->trial_ends) {
      next_poll_ = std::min(next_poll_, cordoned->trial_ends);
    }
  } else if (plan.goal_is_idle ||
             (now >= next_trial_ && (ordered() || usage.last_end > now - 1s))) {
    const Duration length = ordered()
                                ? std::min(restart_trial, workload_.policy.first->hold.timeout / 2)
                                : trials_.next();
    next_trial_ = now + trial_pause_factor * length;
    polls_.reset();
    cordon(plan, now + length);
  }
}

std::string Drain::explain_wait(const ShrinkPlan& plan, bool possible) const {
  const ObservedScale& observed = workload_.observed();
  if (!possible && plan.awaits_lower_ordinals) {
    return "the pods that would stay are not ready";
  }
  if (!possible) {
    return observed.why_frozen.empty() && workload_.starts.until() ? "a backend is starting"
                                                                   : observed.why_frozen;
  }
  if (plan.goal.size == 0) {
    return "it waits for its busy checks to find it idle";
  }
  return fmt::format("any backend could be chosen, so it shrinks only when all are idle{}{}",
                     observed.why_not_steerable.empty() ? "" : ": ", observed.why_not_steerable);
}

void Drain::cordon(const ShrinkPlan& plan, Instant trial_ends) {
  std::set<std::string> staying;
  if (plan.goal.size > 0) {
    for (const Replica& replica : workload_.observed().replicas) {
      staying.insert(replica.key);
    }
    // A Service may select pods that are not the workload's.
    for (const Member* member : workload_.members.all()) {
      for (const auto& [replica, listing] : member->state().listings) {
        staying.insert(replica);
      }
    }
  }
  for (const std::string& victim : plan.goal.victims) {
    staying.erase(victim);
  }
  phase_ = Cordoned{.goal = plan.goal.size,
                    .total = plan.total,
                    .for_doze = motive_.dozes(),
                    .trial_ends = trial_ends};
  if (staying != cordons_.in_force().all_but) {
    cordons_.set({.all_but = std::move(staying)});
    reconsider();
  }
}

void Drain::conclude(const Cut& cut, const Usage& usage) {
  if (usage.closing > 0) {
    return;
  }
  if (motive_.dozes()) {
    phase_ = Dozing{};
    callbacks_.doze();
  } else if (workload_.stoppable() || motive_.overdue()) {
    stop(cut, usage);
  }
}

void Drain::stop(const Cut& cut, const Usage& usage) {
  if (forced() && usage.in_flight > 0) {
    workload_.log().warn("rouse {} --force cuts {} request{}",
                         reason() == DrainReason::restart ? "restart" : "sleep", usage.in_flight,
                         usage.in_flight == 1 ? "" : "s");
  }
  const bool some_unseen =
      !workload_.traits().owned && workload_.observed().replicas.size() < workload_.size();
  motive_.commit();
  phase_ = Stopping{.cordoned = std::get<Cordoned>(phase_),
                    .from = workload_.size(),
                    .cut = cut,
                    .until = some_unseen ? end_of_time : Instant{}};
  callbacks_.shrink(cut);
}

void Drain::finish(Stopping stopping) {
  const bool worked = workload_.size() <= stopping.cut.size;
  if (worked) {
    retries_.reset();
  }
  const Duration wait = worked ? 0s : retries_.next();
  retry_at_ = workload_.now() + wait;
  callbacks_.on_done(stopping.from, stopping.cut.size, wait);

  // Even one that was undone may have had its victims.
  Cordon next{.gone = {stopping.cut.victims.begin(), stopping.cut.victims.end()}};
  for (const Replica& replica : workload_.observed().replicas) {
    next.gone.erase(replica.key);
  }
  motive_.release();
  phase_ = Resting{};
  if (worked && workload_.size() > stopping.cordoned.goal) {
    phase_ = stopping.cordoned;
    next.all_but = cordons_.in_force().all_but;
  }
  cordons_.set(next);
  reconsider();
  polls_.reset();
  if (stopping.cut.size == 0) {
    motive_.end_order(worked ? std::nullopt
                             : std::optional(OrderRefusal{"its size could not be changed"}));
  }
}

void Drain::rest() {
  if (std::holds_alternative<Cordoned>(phase_) || std::holds_alternative<Dozing>(phase_)) {
    phase_ = Resting{};
    cordons_.set({});
  }
}

void Drain::order_sleep(const SleepOrder& order, OnOrderDone on_done) {
  motive_.take_order(order, std::move(on_done));
  retry_at_ = {};
  polls_.reset();
  reconsider();
}

void Drain::call_off_eviction() {
  if (reason() == DrainReason::eviction && !stopping()) {
    rest();
    motive_.end_order(OrderRefusal{"no wake waits for its room any more"});
    callbacks_.on_change();
  }
}

std::vector<Candidate> Drain::candidates(const Usage& usage) const {
  const Instant now = workload_.now();
  const DrainReason why = reason();
  const bool overdue = why != DrainReason::removal && motive_.overdue();
  const Scrutiny::Level checks = scrutiny_.level();
  const auto& staying = cordons_.in_force().all_but;
  std::vector<Candidate> all;
  all.reserve(workload_.observed().replicas.size());
  for (const Replica& replica : workload_.observed().replicas) {
    const size_t in_flight = usage.in_flight_on(replica.key);
    const Instant last_end = usage.last_end_on(replica.key);
    const bool checked = checks != Scrutiny::Level::none && replica.running;
    bool stays = false;
    if (why == DrainReason::idle && !motive_.dozes()) {
      stays = (checked && now < work_.protected_until(replica)) ||
              workload_.starts.starting(replica.key, now);
    } else if (why == DrainReason::unresponsive) {
      stays = !motive_.unresponsive(replica) || now < last_end + recovery_grace;
    }
    all.push_back({.replica = &replica,
                   .serving = workload_.members.has_ready(replica.key),
                   .cordoned = staying && !staying->contains(replica.key),
                   .in_flight = overdue ? 0 : in_flight,
                   .stays = stays,
                   .cleared = scrutiny_.cleared(replica, last_end, checks)});
  }
  return all;
}

}  // namespace rouse::activator
