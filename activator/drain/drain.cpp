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

Drain::~Drain() { end_order(OrderRefusal{"the service is gone"}); }

DrainReason Drain::reason() const {
  if (const auto* stopping = std::get_if<Stopping>(&phase_)) {
    return stopping->reason;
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
  const auto is_unresponsive = std::bind_front(&Drain::unresponsive, this);
  const auto& replicas = workload_.observed().replicas;
  if (std::ranges::any_of(replicas, is_unresponsive)) {
    return DrainReason::unresponsive;
  }
  return workload_.outdated() ? DrainReason::outdated : DrainReason::idle;
}

unsigned Drain::goal() const {
  const unsigned size = workload_.size();
  switch (reason()) {
    case DrainReason::idle:
      return dozes() ? 0 : workload_.scaler.size(workload_.now(), size);
    case DrainReason::unresponsive: {
      const auto victims = std::ranges::count_if(workload_.observed().replicas,
                                                 std::bind_front(&Drain::unresponsive, this));
      return size - std::min(size, static_cast<unsigned>(victims));
    }
    default:
      return 0;
  }
}

// A shrink that is due comes first.
bool Drain::dozes() const {
  if (reason() != DrainReason::idle) {
    return reason() == DrainReason::eviction && ordered_to_doze();
  }
  const Instant now = workload_.now();
  return now >= workload_.dozes_at(workload_.scaler) &&
         now < workload_.scaler.falls_below(workload_.size());
}

// When idleness next calls for a shrink or a doze.
Instant Drain::idle_due_at() const {
  return std::min(workload_.scaler.falls_below(workload_.size()),
                  workload_.dozes_at(workload_.scaler));
}

bool Drain::holds_for_doze() const {
  return std::holds_alternative<Dozing>(phase_) && dozes() && !work_.monitor().any_busy();
}

void Drain::end_doze(const std::optional<OrderRefusal>& refusal) {
  if (std::holds_alternative<Dozing>(phase_)) {
    rest();
  }
  if (ordered_to_doze()) {
    end_order(refusal);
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
  seems_unused_since_ = seems_unused() ? std::min(seems_unused_since_, now) : end_of_time;
  used_after_all_ = used_after_all_ && seems_unused() && workload_.size() > 0;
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
  const std::optional<std::string> hindered = hindrance();
  const unsigned floor = reason() == DrainReason::idle ? workload_.policy.scale.min : 0;
  if (hindered || observed.resizing || workload_.size() <= floor || cordons_.set_by_peer()) {
    rest();
    reconsider();
    holdback_.clear();
    doubt_since_ = end_of_time;
    if (hindered) {
      end_order(OrderRefusal{*hindered});
    } else if (workload_.size() == 0 && !observed.resizing) {
      end_order(std::nullopt);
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

std::optional<std::string> Drain::hindrance() const {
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

bool Drain::cordon_is_outlived(const Cordoned& cordoned) const {
  const auto holds_requests = [](const MemberState& member) { return member.demand.has_value(); };
  return goal() > cordoned.goal ||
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
  const Instant removal = idle_due_at();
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
        !cordons_.set_by_peer() && !hindrance()) {
      decide(usage);
    }
    callbacks_.on_change();
  }));
}

void Drain::absorb(const Usage& usage) {
  if (seems_unused() &&
      (!usage.backends.empty() || usage.last_end_unlisted > seems_unused_since_)) {
    used_after_all_ = true;
  }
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
    end_order(OrderRefusal{usage.doubt.empty() ? "it is waking" : usage.doubt});
    next_poll_ = now + 1s;
    return;
  }
  next_poll_ = end_of_time;
  // A check that is only misspelt must not keep rouse from ever exiting.
  if (now < blind_until_) {
    const bool blind = workload_.tenure() == Tenure::closed && work_.only_unreadable();
    blind_until_ = blind ? std::min(blind_until_, after(now, drain_timeout_)) : end_of_time;
  }
  const std::optional<OrderRefusal> objected = objection(usage);
  if (objected && order_) {
    end_order(objected);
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
  } else if (goal() < workload_.size()) {
    next_poll_ = std::min(next_poll_, now + polls_.next());
    const ShrinkPlan plan =
        plan_shrink(workload_.observed(), candidates(goal() == 0 ? counted : usage), goal());
    if (!awaits_environment(plan, usage)) {
      act_on(plan, usage);
    }
  } else {
    rest();
    polls_.reset();
    next_poll_ = std::min(next_poll_, std::max(idle_due_at(), now + use_margin));
  }
}

std::optional<OrderRefusal> Drain::objection(const Usage& usage) const {
  const Scrutiny checks = scrutiny();
  const bool busy = checks != Scrutiny::none && work_.monitor().any_busy() &&
                    (checks == Scrutiny::full || !work_.only_unreadable());
  return objection_to(reason(), order_.value_or(SleepOrder{}),
                      {.usage = usage,
                       .keep_awake = workload_.keep_awake,
                       .busy = busy,
                       .never_used = seems_unused(),
                       .now = workload_.now()});
}

void Drain::read_checks(const Usage& usage) {
  if (scrutiny() == Scrutiny::none) {
    return;
  }
  const Instant now = workload_.now();
  const Duration interval = work_.monitor().interval();
  const bool for_idleness = reason() == DrainReason::idle;
  const Instant removal = for_idleness ? idle_due_at() : reason_since_;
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

bool Drain::serving_replicas_read_idle() const {
  const auto idle = [this](const Replica& replica) {
    return !workload_.members.has_ready(replica.key) || work_.monitor().cleared(replica.key, {});
  };
  return scrutiny() == Scrutiny::none || std::ranges::all_of(workload_.observed().replicas, idle);
}

bool Drain::member_calls_count() const {
  const auto& terms = workload_.environment;
  return !terms || (terms->may_stop && workload_.now() < terms->calls_count_until) ||
         (goal() > 0 && std::holds_alternative<Cordoned>(phase_));
}

// Until its turn comes a member only reports that it is idle, and goes on serving the others.
bool Drain::awaits_environment(const ShrinkPlan& plan, const Usage& usage) {
  const auto& terms = workload_.environment;
  if (!terms || goal() > 0) {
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
  const unsigned most = in_one_step ? goal() : workload_.size() - 1;
  // Even a shrink with no victim would take the pod that a rollout is about to create.
  const bool rolling_out = workload_.observed().rolling_out && workload_.starts.until();
  const bool possible = plan.goal.size <= most && !(for_idleness && rolling_out);
  // A backlog asks for few backends, but has a use for every one that is there or on its way.
  const bool would_stall = for_idleness && (usage.held > 0 || (plan.total && !plan.goal_is_idle));
  if (!possible || would_stall) {
    rest();
    holdback_ =
        usage.held > 0 ? "requests are waiting for a backend" : explain_wait(plan, possible);
  } else if (std::holds_alternative<Cordoned>(phase_) && plan.step.size <= most) {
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
  } else if (plan.goal_is_idle || (now >= next_trial_ && (order_ || usage.last_end > now - 1s))) {
    const Duration length =
        order_ ? std::min(restart_trial, workload_.policy.first->hold.timeout / 2) : trials_.next();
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
  phase_ = Cordoned{.goal = plan.goal.size, .total = plan.total, .trial_ends = trial_ends};
  if (staying != cordons_.in_force().all_but) {
    cordons_.set({.all_but = std::move(staying)});
    reconsider();
  }
}

void Drain::conclude(const Cut& cut, const Usage& usage) {
  if (usage.closing > 0) {
    return;
  }
  if (dozes()) {
    phase_ = Dozing{};
    callbacks_.doze();
  } else if (workload_.stoppable() || (forced() && workload_.now() >= order_->deadline)) {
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
  phase_ = Stopping{.cordoned = std::get<Cordoned>(phase_),
                    .reason = reason(),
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
  phase_ = Resting{};
  if (worked && workload_.size() > stopping.cordoned.goal) {
    phase_ = stopping.cordoned;
    next.all_but = cordons_.in_force().all_but;
  }
  cordons_.set(next);
  reconsider();
  polls_.reset();
  if (stopping.cut.size == 0) {
    end_order(worked ? std::nullopt : std::optional(OrderRefusal{"its size could not be changed"}));
  }
}

void Drain::rest() {
  if (std::holds_alternative<Cordoned>(phase_) || std::holds_alternative<Dozing>(phase_)) {
    phase_ = Resting{};
    cordons_.set({});
  }
}

void Drain::order_sleep(const SleepOrder& order, OnOrderDone on_done) {
  const bool force = order.force || forced();
  if (!order_ || order_->reason < order.reason || order_->doze) {
    order_ = order;
  }
  order_->force = force;
  callers_.push_back(std::move(on_done));
  retry_at_ = {};
  polls_.reset();
  reconsider();
}

void Drain::call_off_eviction() {
  if (reason() == DrainReason::eviction && !stopping()) {
    rest();
    end_order(OrderRefusal{"no wake waits for its room any more"});
    callbacks_.on_change();
  }
}

void Drain::end_order(const std::optional<OrderRefusal>& refusal) {
  order_.reset();
  for (const OnOrderDone& caller : std::exchange(callers_, {})) {
    caller(refusal);
  }
}

std::vector<Candidate> Drain::candidates(const Usage& usage) const {
  const Instant now = workload_.now();
  const DrainReason why = reason();
  const bool overdue = why != DrainReason::removal && forced() && now >= order_->deadline;
  const Scrutiny checks = scrutiny();
  const auto& staying = cordons_.in_force().all_but;
  std::vector<Candidate> all;
  all.reserve(workload_.observed().replicas.size());
  for (const Replica& replica : workload_.observed().replicas) {
    const size_t in_flight = usage.in_flight_on(replica.key);
    const Instant last_end = usage.last_end_on(replica.key);
    const bool checked = checks != Scrutiny::none && replica.running;
    bool stays = false;
    if (why == DrainReason::idle && !dozes()) {
      stays = (checked && now < work_.protected_until(replica)) ||
              workload_.starts.starting(replica.key, now);
    } else if (why == DrainReason::unresponsive) {
      stays = !unresponsive(replica) || now < last_end + recovery_grace;
    }
    all.push_back({.replica = &replica,
                   .serving = workload_.members.has_ready(replica.key),
                   .cordoned = staying && !staying->contains(replica.key),
                   .in_flight = overdue ? 0 : in_flight,
                   .stays = stays,
                   .cleared = cleared(replica, last_end, checks)});
  }
  return all;
}

bool Drain::unresponsive(const Replica& replica) const {
  return workload_.members.any([&replica](const MemberState& member) {
    const auto listing = member.listings.find(replica.key);
    return listing != member.listings.end() && listing->second.unresponsive;
  });
}

// A member of an environment is left running then, and goes with the whole.
bool Drain::wake_has_failed() const {
  return workload_.scaler.abandoned() ||
         (workload_.environment && std::holds_alternative<lifecycle::Backoff>(workload_.lifecycle));
}

bool Drain::seems_unused() const {
  const DrainReason why = reason();
  const bool takes_all_as_they_are =
      why == DrainReason::outdated || why == DrainReason::restart || why >= DrainReason::person;
  return wake_has_failed() || (takes_all_as_they_are && lifecycle::cold(workload_.lifecycle));
}

// What never became ready has no request's work to lose, and its checks may not be readable yet.
// But it may turn ready at any moment, or have done so for a peer whose watch is ahead.
Drain::Scrutiny Drain::scrutiny() const {
  const Instant now = workload_.now();
  if (!work_.monitor().enabled() || forced() || now >= blind_until_ || workload_.sealed()) {
    return Scrutiny::none;
  }
  if (!seems_unused() || used_after_all_) {
    return Scrutiny::full;
  }
  // A start may run a migration. Only a failed wake, a person or the timeout cuts that short.
  const bool start_counts = !wake_has_failed() && reason() != DrainReason::person &&
                            now < after(seems_unused_since_, workload_.policy.ready_timeout);
  return start_counts ? Scrutiny::readable_checks : Scrutiny::none;
}

bool Drain::cleared(const Replica& replica, Instant last_request, Scrutiny scrutiny) const {
  const Reading* reading = work_.monitor().busy_reading(replica.key);
  return scrutiny == Scrutiny::none || !replica.running ||
         work_.monitor().cleared(replica.key, last_request) ||
         (scrutiny == Scrutiny::readable_checks && reading != nullptr && work_.only_unreadable());
}

}  // namespace rouse::activator
