#include "activator/workload/dozer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <variant>

#include "config/model/service.h"

namespace rouse::activator {
namespace {

using lifecycle::dozing_at;

// A peer that does not lead keeps asking for the resume.
constexpr Duration resume_reminder = 500ms;
// A leader that has started since a service was removed never resumes its workload. One that still
// has it gets this long to find room.
constexpr Duration leaders_time = 2min;

bool resumes_by_command(const WorkloadPolicy::Settings& settings) {
  return settings && std::ranges::any_of(settings->doze->resume, [](const auto& step) {
           return std::holds_alternative<config::Command>(step);
         });
}

bool can_start_afresh(const WorkloadState& workload) {
  return workload.policy.scaled && !workload.observed().shrink_ban &&
         !std::get<lifecycle::Dozing>(workload.lifecycle).found_busy;
}

}  // namespace

Dozer::Dozer(const Parts& parts, const Workloads& all, Callbacks callbacks)
    : parts_(parts),
      workload_(parts.workload),
      all_(all),
      callbacks_(std::move(callbacks)),
      peers_(workload_.clock, parts.cordons, parts.drain, callbacks_.on_change) {}

void Dozer::sync() {
  const ObservedScale& observed = workload_.observed();
  const bool removed =
      workload_.dozing() && workload_.tenure() == Tenure::retiring && !workload_.leading();
  stands_in_from_ =
      removed ? std::min(stands_in_from_, workload_.now() + leaders_time) : end_of_time;
  if (std::exchange(leading_, leads()) != leads()) {
    role_since_ = workload_.now();
    why_.clear();
    // Only this rouse knows that no pause has followed its record. The next leader may have let go
    // of the workload by the time that the record lands, and would never erase it.
    if (!leading_ && dozing_at<lifecycle::Dozing::Preparing>(workload_.lifecycle) &&
        observed.doze && observed.doze->id == workload_.doze->id) {
      parts_.target->store_doze(std::nullopt);
    }
  }
  if (workload_.dozing()) {
    if (observed.doze) {
      workload_.doze = observed.doze;
    }
  } else if (observed.doze && workload_.has_dozers()) {
    take_over(*observed.doze);
  } else if (observed.doze && workload_.leading() && workload_.synced() && !workload_.stale()) {
    parts_.target->store_doze(std::nullopt);
  }
  sync_settings();
  const Instant from = able() ? retry_at_ : end_of_time;
  if (std::exchange(workload_.may_doze_from, from) != from) {
    parts_.drain.reconsider();
  }
}

void Dozer::sync_settings() {
  const WorkloadPolicy::Settings& latest = workload_.policy.dozer;
  if (tried_ && (!latest || latest->doze != tried_->doze)) {  // That may have mended the pause.
    tried_.reset();
    retry_at_ = {};
    retries_.reset();
  }
  if (!workload_.dozing()) {
    return;
  }
  // Only the resume that goes with a pause undoes it, so other steps wait for the next doze.
  WorkloadPolicy::Settings& settings = workload_.paused_by;
  if (latest && (!settings || latest->doze->pause == settings->doze->pause)) {
    settings = latest;
  }
  for (const Member* member : workload_.members.all()) {
    const MemberState& state = member->state();
    if (!settings && state.settings->doze) {
      settings = state.settings;
    }
    for (const Replica& replica : workload_.observed().replicas) {
      const auto address = state.address_of(replica.key);
      if (address && settings && state.settings->name == settings->name) {
        addresses_[replica.key] = *address;
      }
    }
  }
  // What a command has paused may not hear a stop. What answers a `post` does.
  workload_.resumes_before_stop = resumes_by_command(settings) && !needs_room();
}

bool Dozer::able() const {
  const WorkloadPolicy& policy = workload_.policy;
  if (!policy.dozer || !policy.scaled || workload_.environment || policy.scale.min > 0) {
    return false;
  }
  const ObservedScale& observed = workload_.observed();
  const auto& tenancy = policy.dozer->tenancy;
  const lifecycle::State& state = workload_.lifecycle;
  const bool awake =
      workload_.dozing() ? dozing_at<lifecycle::Dozing::Preparing>(state) : !lifecycle::cold(state);
  const bool steady = workload_.size() > 0 && observed.replicas.size() == workload_.size() &&
                      !observed.resizing && !observed.rolling_out && !workload_.stale();
  // A resume that fails must be able to fall back to a stop.
  return awake && steady && !observed.shrink_ban && workload_.tenure() == Tenure::current &&
         (!tenancy || tenancy->faulty_annotation.empty()) &&
         (workload_.peers == nullptr || workload_.traits().keeps_doze) &&
         std::ranges::all_of(observed.replicas, [this](const Replica& replica) {
           return workload_.members.has_ready(replica.key);
         });
}

void Dozer::begin() {
  const lifecycle::Awake* awake = lifecycle::awake_of(workload_.lifecycle);
  if (awake == nullptr) {
    return;
  }
  why_ = parts_.drain.ordered() ? "to make room for " + parts_.pool.successor()
                                : "idle for " + describe(workload_.policy.doze_after);
  workload_.lifecycle = lifecycle::Dozing{
      .stage = lifecycle::Dozing::Preparing{}, .since = workload_.now(), .awake = *awake};
  DozeRecord& doze = workload_.doze.emplace();
  doze.id = fmt::format("{}-{}", all_.wall_time().time_since_epoch() / 1us, ++begun_);
  for (const Replica& replica : workload_.observed().replicas) {
    doze.replicas[replica.key] = replica.run;
  }
  parts_.target->set_dozing(true);
  store(false);
  sync_settings();
}

void Dozer::take_over(const DozeRecord& record) {
  if (workload_.waking()) {
    const std::optional<WakeCause> order = workload_.wake_order;
    parts_.waker.cancel();
    workload_.wake_order = order;
  }
  lifecycle::Dozing dozing{.stage = lifecycle::Dozing::Unsure{},
                           .since = workload_.now(),
                           .awake = {.ready_at = workload_.now()}};
  if (record.complete) {
    dozing.stage = lifecycle::Dozing::Paused{};
  } else {
    dozing.found_busy = callbacks_.busy();
  }
  workload_.doze = record;
  workload_.lifecycle = dozing;
  parts_.target->set_dozing(true);
  sync_settings();
}

void Dozer::let_go() {
  run_.reset();
  peers_.reset();
  recorder_.unwanted();
  addresses_.clear();
  why_.clear();
  stands_in_from_ = end_of_time;
  workload_.doze.reset();
  workload_.paused_by.reset();
}

Instant Dozer::reconcile() {
  recorder_.sync(workload_.log(), workload_.observed());
  while (const auto* dozing = std::get_if<lifecycle::Dozing>(&workload_.lifecycle)) {
    const lifecycle::DozeStep step =
        lifecycle::step_doze(*dozing, observe(*dozing), workload_.now());
    if (step.action == lifecycle::DozeAction::none) {
      return std::min({step.again_at, keep_waiting(), leading_ ? end_of_time : stands_in_from_});
    }
    take(step, dozing->since);
    parts_.drain.reconsider();
    callbacks_.on_change();
    // The gates need hear only of a thaw's end, and the Waker has yet to say what follows a loss.
    if (!workload_.awaits_resume() && !workload_.resuming() &&
        step.action != lifecycle::DozeAction::forget) {
      workload_.members.sync();
    }
  }
  return end_of_time;
}

lifecycle::DozeObserved Dozer::observe(const lifecycle::Dozing& dozing) {
  const ObservedScale& observed = workload_.observed();
  const config::Service& settings = *workload_.policy.first;
  // A pool's order is seen through, or a member in use would never make way.
  const bool wanted_now = !parts_.drain.ordered_to_doze() && !being_stopped() && wanted();
  const bool waiting = workload_.awaits_resume();
  return {
      .survivors = workload_.has_dozers(),
      .leading = leading_,
      .role_since = role_since_,
      .record = stored(),
      .storing = observed.storing_doze,
      .run = run_ ? run_->progress() : lifecycle::DozeObserved::Run::under_way,
      .due = !wanted_now && parts_.drain.holds_for_doze(),
      .cleared = cleared(),
      .wanted = wanted_now,
      .deserted = waiting && own_cause().empty() && parts_.demand.deserted(),
      .granted = waiting && claim_resume(),
      .crowded_out = dozing_at<lifecycle::Dozing::Announcing>(workload_.lifecycle) &&
                     !resumes_regardless() && !stands_in() && parts_.pool.lacks_room_to_resume(),
      .futile = waiting && futility(dozing.since),
      .interruptible = !workload_.paused_by || workload_.paused_by->doze->pause.empty(),
      .repeatable = !resumes_by_command(workload_.paused_by),
      .stoppable = can_start_afresh(workload_),
      .store_timeout =
          std::min<Duration>({1s, workload_.policy.ready_timeout / 2, settings.hold.timeout / 6}),
      // A request may have to wait for a pause, for a resume, and then for a fresh start.
      .run_timeout = std::min(workload_.policy.ready_timeout, settings.hold.timeout / 3),
      .ready_timeout = workload_.policy.ready_timeout};
}

lifecycle::DozeObserved::Record Dozer::stored() const {
  using enum lifecycle::DozeObserved::Record;
  if (workload_.peers == nullptr || workload_.observed().doze) {
    return workload_.doze->complete ? complete : incomplete;
  }
  // If someone has deleted the record of this rouse's own doze, its peers think that it is over.
  return why_.empty() ? none : incomplete;
}

bool Dozer::cleared() {
  const bool preparing = dozing_at<lifecycle::Dozing::Preparing>(workload_.lifecycle);
  const bool unsure = dozing_at<lifecycle::Dozing::Unsure>(workload_.lifecycle);
  if (!leads() || !(unsure || (preparing && !callbacks_.reading()))) {
    return false;
  }
  if (workload_.peers == nullptr) {
    return true;
  }
  const std::optional<Usage>& usage = peers_.poll();
  const auto knows = [this](const std::string& id) { return id == workload_.doze->id; };
  return usage && usage->doubt.empty() && !usage->waking &&
         (unsure ||
          (usage->in_flight + usage->closing == 0 && std::ranges::all_of(usage->dozes, knows)));
}

// Requests that are held meanwhile wait for a fresh start.
bool Dozer::being_stopped() const {
  const Drain& drain = parts_.drain;
  return drain.stopping() || (drain.phase() != lifecycle::DrainPhase::none &&
                              drain.reason() != DrainReason::idle && workload_.stoppable());
}

bool Dozer::resumes_for_stop() const {
  return workload_.resumes_before_stop && parts_.drain.phase() != lifecycle::DrainPhase::none &&
         !parts_.drain.holds_for_doze();
}

bool Dozer::needs_room() const {
  return parts_.pool.pooled() && workload_.paused_by && workload_.paused_by->doze->resources;
}

// Pods keep dozing, since a peer or the next rouse serves them.
bool Dozer::resumes_at_exit() const {
  return workload_.tenure() == Tenure::closed && workload_.traits().owned &&
         !workload_.traits().ends_with_rouse && !needs_room();
}

// Why it must be resumed although nobody asks for it. Empty if it need not.
std::string Dozer::own_cause() const {
  if (!leads() || dozing_at<lifecycle::Dozing::Preparing>(workload_.lifecycle)) {
    return {};
  }
  if (resumes_for_stop()) {
    return "its stop";
  }
  if (workload_.tenure() >= Tenure::ending) {
    const bool needed = workload_.members.needed_since() != end_of_time && !needs_room();
    return needed || resumes_at_exit() ? "rouse's exit" : "";
  }
  if (workload_.has_strangers()) {
    return "a backend that has started beside it";
  }
  const bool outlived = !workload_.policy.scaled || workload_.environment ||
                        workload_.paused_by != workload_.policy.dozer || !workload_.paused_by;
  return outlived ? "a change of its settings" : "";
}

std::string Dozer::cause() const {
  const Demand::Want want = parts_.demand.want();
  // The leader knows of the same settings and pins.
  const bool counts =
      leads() ? want.urgency != lifecycle::Demand::none : want.urgency == lifecycle::Demand::urgent;
  return counts ? want.cause.text() : own_cause();
}

// It is on its way out, and so waits neither for its needs nor for its pool.
bool Dozer::resumes_regardless() const {
  return (workload_.tenure() >= Tenure::ending || resumes_for_stop()) && !needs_room();
}

// Needs come first, so that no room is taken while they start.
bool Dozer::claim_resume() {
  if (!leads() || being_stopped()) {
    return false;
  }
  return (workload_.needs_obstacle().empty() &&
          (stands_in() || parts_.pool.claim_for_resume(workload_.resume_seniority()))) ||
         resumes_regardless();
}

std::optional<WakeEvent::Failed> Dozer::futility(Instant since) const {
  const MemberState* dependant = workload_.members.find([since](const MemberState& member) {
    return member.needs.failure && member.needs.failure->time >= since;
  });
  if (dependant == nullptr) {
    return std::nullopt;
  }
  return {{.failure = dependant->needs.failure->failure}};
}

// Tells when to look again at what sends no news.
Instant Dozer::keep_waiting() {
  const Instant now = workload_.now();
  if (dozing_at<lifecycle::Dozing::Preparing, lifecycle::Dozing::Unsure>(workload_.lifecycle)) {
    return leads() ? now + DozePeers::interval : end_of_time;
  }
  if (!workload_.awaits_resume()) {
    return end_of_time;
  }
  if (!workload_.leading()) {
    workload_.peers->share(workload_.name, {.waits = true});
  }
  return std::min(parts_.demand.watch_callers(), now + resume_reminder);
}

void Dozer::take(const lifecycle::DozeStep& step, Instant since) {
  using enum lifecycle::DozeAction;
  const Log log = workload_.log();
  const std::string fault = run_ ? run_->fault() : "";
  const std::string wanted_for = cause();
  if (step.action == refuse) {
    note_refusal(since);  // It is worded by the stage that it ends.
  }
  run_.reset();
  peers_.reset();
  workload_.lifecycle = step.state;
  if (step.action == announce || step.action == undo) {
    store(false);
  }
  switch (step.action) {
    case pause:
      start(DozeRun::Kind::pause);
      break;
    case settle:
      store(true);
      retries_.reset();
      record(recorder_.paused(log, why_));
      parts_.drain.end_doze(std::nullopt);
      break;
    case undo:
    case abandon:
      note_not_paused(fault);
      parts_.drain.end_doze(OrderRefusal{"it could not be paused: " + fault});
      break;
    case postpone:
      note_not_paused(workload_.observed().storing_doze
                          ? "rouse could not store that it dozes"
                          : "a busy check or another replica of rouse did not answer");
      break;
    case wait:
      recorder_.wanted(wanted_for, workload_.now());
      break;
    case announce:
      if (!wanted_for.empty()) {
        recorder_.wanted(wanted_for, workload_.now());
      }
      break;
    case retract:
      store(true);
      parts_.pool.drop_claim();
      break;
    case resume:
      start(DozeRun::Kind::resume);
      break;
    case succeed:
      note_resumed();
      break;
    case lose:
      record(recorder_.not_resumed(log, fault));
      break;
    case withdraw:
    case refuse:
      recorder_.unwanted();
      parts_.demand.forget();
      break;
    case none:
    case call_off:
    case write_off:
    case follow:
    case forget:
      break;
  }
  if (!workload_.dozing()) {
    end();
  }
}

void Dozer::start(DozeRun::Kind kind) {
  run_ = std::make_unique<DozeRun>(
      kind, workload_, DozeRun::Means{*parts_.target, all_.start_doze_steps, addresses_},
      callbacks_.on_change);
}

void Dozer::store(bool complete) {
  workload_.doze->complete = complete;
  parts_.target->store_doze(workload_.doze);
}

void Dozer::note_not_paused(const std::string& fault) {
  const Duration wait = retries_.next();
  tried_ = workload_.policy.dozer;
  retry_at_ = workload_.now() + wait;
  workload_.may_doze_from = end_of_time;
  record(recorder_.not_paused(workload_.log(), fault, wait));
}

void Dozer::note_refusal(Instant since) {
  const WakeEvent::Failed failed = futility(since).value_or(WakeEvent::Failed{
      .result = waits_for_room() ? Wake::Result::unschedulable : Wake::Result::timeout,
      .failure = {.cause = fmt::format("not resumed after {}: {}",
                                       describe(workload_.now() - since), obstacle())}});
  for (Member* member : workload_.members.all()) {
    member->record({failed});
  }
  workload_.wake_order.reset();
}

void Dozer::note_resumed() {
  const std::optional<Event> news = recorder_.resumed(workload_.log(), workload_.now());
  if (news) {
    record(*news);
  }
  // Otherwise a long resume could be over just as the next doze is due.
  if (parts_.demand.want().urgency == lifecycle::Demand::urgent) {
    workload_.wanted_at = workload_.now();
    workload_.scaler.note_use(workload_.now());
  }
}

void Dozer::end() {
  if (leads()) {
    parts_.target->store_doze(std::nullopt);
  }
  parts_.target->set_dozing(false);
  parts_.cordons.next_epoch();
  parts_.drain.end_doze(OrderRefusal{"its doze has been called off"});
  let_go();
}

Usage Dozer::told_to_peers(Usage usage) const {
  usage.dozes = {workload_.doze && !callbacks_.reading() ? workload_.doze->id : ""};
  usage.waking = usage.waking || running();
  return usage;
}

bool Dozer::freezes() const {
  const auto& settings = workload_.dozing() ? workload_.paused_by : workload_.policy.dozer;
  if (!settings || !settings->doze->pause.empty()) {
    return false;
  }
  return parts_.drain.phase() == lifecycle::DrainPhase::none ? workload_.dozing()
                                                             : parts_.drain.cordons_for_doze();
}

bool Dozer::running() const {
  return dozing_at<lifecycle::Dozing::Pausing>(workload_.lifecycle) || workload_.resuming();
}

bool Dozer::delays_exit() const {
  return workload_.dozing() && workload_.tenure() != Tenure::killed &&
         (running() ||
          (resumes_at_exit() && !dozing_at<lifecycle::Dozing::Lost>(workload_.lifecycle)));
}

bool Dozer::waits_for_room() const {
  if (!workload_.awaits_resume()) {
    return false;
  }
  if (workload_.needs_obstacle().empty()) {
    return parts_.pool.waiting();
  }
  return workload_.members.any([](const MemberState& m) { return m.needs.waits_for_room; });
}

std::string Dozer::obstacle() const {
  if (dozing_at<lifecycle::Dozing::Lost>(workload_.lifecycle)) {
    return can_start_afresh(workload_) ? "its backends are replaced"
                                       : "rouse must not stop its backends, so it keeps trying to "
                                         "resume them; replace them yourself";
  }
  if (dozing_at<lifecycle::Dozing::Paused>(workload_.lifecycle)) {
    return {};
  }
  if (!workload_.awaits_resume()) {
    return workload_.resuming() ? "it is being resumed" : "its pause or resume has yet to end";
  }
  if (std::string need = workload_.needs_obstacle(); !need.empty()) {
    return need;
  }
  return leads() ? parts_.pool.obstacle() : "it waits for the leader to resume it";
}

void Dozer::add_to(DozeStatus& status) const {
  const WorkloadPolicy::Settings& settings = workload_.paused_by;
  recorder_.add_to(status);
  status.enabled = workload_.policy.dozer || workload_.dozing();
  status.active = workload_.dozing();
  status.paused = workload_.paused();
  status.frozen = settings && settings->doze->pause.empty();
  if (settings && status.paused) {
    status.resources = settings->doze->resources;
  }
}

}  // namespace rouse::activator
