#include "activator/workload/workload.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "activator/workload/environment.h"
#include "config/model/service.h"

namespace rouse::activator {

Workload::Workload(Workloads& all, std::string name, std::shared_ptr<ScaleTarget> target)
    : all_(all),
      state_{.clock = all.clock, .name = std::move(name)},
      reconcile_timer_(all.clock, [this] { reconcile(); }),
      deadline_timer_(all.clock, [this] { reconcile(); }),
      cordons_(state_, [this] { schedule(); }),
      work_(state_, all.make_checks,
            [this] {
              drain_.reconsider();
              schedule();
            }),
      drain_(state_, cordons_, work_, all.drain_timeout,
             {.on_change = [this] { schedule(); },
              .shrink = std::bind_front(&Workload::shrink, this),
              .doze = [this] { dozer_.begin(); },
              .on_done = std::bind_front(&Workload::on_shrunk, this)}),
      pool_(state_, cordons_, work_, drain_, all.pool_members, [this] { schedule(); }),
      sizer_(state_, drain_),
      demand_(state_, [this] { schedule(); }),
      waker_(state_, demand_, sizer_, drain_, pool_,
             {.on_change = [this] { schedule(); },
              .preflight =
                  [this](const auto& callback) {
                    target_ ? target_->preflight(callback) : callback(std::nullopt);
                  },
              .resize = [this](unsigned to) { resize(to, {}); },
              .give_up =
                  [this](const std::string& cause) {
                    if (target_) {
                      target_->give_up(cause);
                    }
                  },
              .on_awake = [this] { note_awake(); },
              .on_failed = [this] { note_failed_wake(); }}),
      dozer_({state_, target_, cordons_, drain_, pool_, demand_, waker_}, all,
             {.on_change = [this] { schedule(); },
              .reading = [this] { return reporter_.reading(); },
              .busy = [this] { return work_.monitor().any_busy(); }}),
      reporter_({state_, work_, drain_, pool_, sizer_, waker_}, all.make_checks) {
  state_.peers = state_.name.empty() ? nullptr : all.peers;
  replace_target(std::move(target));
}

Workload::~Workload() {
  if (target_) {
    target_->on_change([] {});
  }
  all_.named.erase(state_.name);
}

void Workload::replace_target(std::shared_ptr<ScaleTarget> target) {
  if (state_.waking()) {
    waker_.cancel();
  }
  if (target_) {
    target_->on_change([] {});
  }
  state_.target = target_ = std::move(target);
  state_.lifecycle = lifecycle::Unknown{};
  dozer_.let_go();
  sizer_.take_over();
  if (target_) {
    target_->on_change([this] { schedule(); });
    target_->set_scaled(state_.policy.scaled);
  }
  schedule();
}

void Workload::add(Member& member) {
  state_.members.add(member);
  cordons_.next_epoch();
  sync_policy();
}

void Workload::remove(Member& member) {
  state_.members.remove(member);
  cordons_.next_epoch();
  sync_policy();
}

void Workload::begin_asleep() {
  state_.lifecycle = lifecycle::Asleep{};
  state_.scaler.configure(state_.policy.scale);
  drain_.reconsider();
}

void Workload::add_leaver(std::weak_ptr<const PollUsage> poll) {
  state_.members.add_leaver(std::move(poll));
  note_untraced_end(state_.now());
}

void Workload::sync_policy() {
  std::vector<WorkloadPolicy::Input> inputs;
  for (const Member* member : state_.members.all()) {
    const MemberState& each = member->state();
    // What ends with its service is still rouse's to stop.
    const bool stays = each.tenure == Tenure::current || each.tenure == Tenure::closed ||
                       each.tenure == Tenure::killed || state_.traits().ends_with_rouse;
    inputs.push_back({.settings = each.settings, .scales = stays && each.settings->scaled()});
  }
  const bool was_scaled = state_.policy.scaled;
  const bool was_parked = parked();
  if (inputs.empty()) {
    state_.policy.scaled = false;
    state_.policy.environment.clear();
    state_.policy.dozer.reset();
  } else {
    WorkloadPolicy merged = WorkloadPolicy::merge(std::move(inputs));
    if (!merged.scaled && (was_scaled || releasing())) {
      merged.scale = state_.policy.scale;  // It is woken as it would have been.
    }
    state_.policy = std::move(merged);
  }
  sync_environment();
  if (was_scaled && !state_.policy.scaled && target_ && !state_.traits().owned && !was_parked) {
    demand_.release();
    forgive();
  }
  if (state_.policy.scaled && !was_scaled) {
    sizer_.take_over();
  }
  if (target_) {
    target_->set_scaled(state_.policy.scaled || releasing());
  }
  schedule();
}

void Workload::anticipate(const config::Service& next) {
  if (target_) {
    target_->anticipate(next);
  }
  forgive();
}

void Workload::inherit_orders(const Workload& from) {
  if (from.state_.wake_order) {
    const std::optional<Instant> pin = from.state_.keep_awake.pinned_until();
    wake(*from.state_.wake_order, pin ? std::optional(*pin - state_.now()) : std::nullopt);
  }
}

void Workload::forgive() {
  state_.lifecycle = lifecycle::forgive(state_.lifecycle);
  schedule();
}

void Workload::note_untraced_end(Instant time) {
  state_.untraced_end = std::max(state_.untraced_end, {time});
}

void Workload::record(const Event& event) {
  for (Member* member : state_.members.all()) {
    member->record(event);
  }
  if (target_) {
    target_->record(event);
  }
}

// Services are synced first, to learn their endpoints and demand, and last, to publish the outcome.
void Workload::reconcile() {
  state_.members.sync();
  cordons_.sync_replicas();
  if (work_.sync()) {
    drain_.reconsider();
  }
  sync_size();
  Instant next = sync_keep_awake();
  if (pool_.take_squeeze()) {
    state_.scaler.forget_peaks();  // What its load still wants is noted again at once.
    drain_.reconsider();
  }
  if (state_.policy.scaled) {
    next = std::min(next, sizer_.weigh_load());
  }
  dozer_.sync();
  // The drain comes first, so that it has let go of a cordon by the time that demand is met.
  next = std::min(next, drain_.reconcile());
  const size_t before = state_.lifecycle.index();
  const bool was_cold = lifecycle::cold(state_.lifecycle);
  next = std::min({next, dozer_.reconcile(), waker_.reconcile(), demand_.sync_release()});
  if (state_.lifecycle.index() != before || lifecycle::cold(state_.lifecycle) != was_cold) {
    schedule();  // The drain and the dozer follow the new state.
  }
  if (std::holds_alternative<lifecycle::Awake>(state_.lifecycle) && !cordon().all_but) {
    state_.wake_order.reset();
    demand_.forget();
  }
  pool_.sync();
  if (state_.policy.scaled && state_.leading()) {
    const Sizer::Growth growth = sizer_.plan_growth(pool_);
    if (growth.to) {
      state_.log().info("growing from {} to {}", state_.size(), *growth.to);
      resize(*growth.to, {});
    }
    next = std::min(next, growth.again_at);
    for (const Event& warning : reporter_.new_warnings()) {
      state_.log().warn("{}", warning.message);
      record(warning);
    }
  }
  sync_ending();
  state_.members.sync();
  deadline_timer_.start_at(next);
  if (environment_ != nullptr) {
    environment_->schedule();
  }
}

void Workload::sync_size() {
  const MemberState* changing = state_.members.find(&MemberState::next_settings);
  auto pool = all_.pools.find(state_.policy.first->pool.value_or(""));
  if (pool == all_.pools.end() && changing != nullptr) {  // It may have been renamed.
    pool = all_.pools.find(changing->next_settings->pool.value_or(""));
  }
  pool_.join(pool == all_.pools.end() || state_.members.all().empty() ? nullptr : pool->second);

  config::Scale scale = state_.policy.scale;
  if (!state_.observed().autoscaler.empty()) {
    scale.max.reset();
  }
  if (scale != state_.scaler.scale()) {
    if (scale.max && !state_.scaler.scale().max) {
      sizer_.take_over();
    }
    state_.scaler.configure(scale);
    drain_.reconsider();
  }
  if (!state_.policy.scaled && !releasing()) {
    return;
  }
  if (state_.scaler.abandoned() && state_.any_ready()) {
    note_awake();  // It has come up after all.
  }
  const Sizer::Change change = sizer_.sync();
  if (change != Sizer::Change::none) {
    drain_.reconsider();
  }
  if (change >= Sizer::Change::put_to_sleep) {
    state_.scaler.clear();
    state_.scaler.pin(std::nullopt);
    forget_use();
  }
  // Whoever did that has overruled its pin, unless the pin came afterwards.
  if (change == Sizer::Change::scaled_to_zero_by_others && !state_.wake_order && !state_.waking()) {
    state_.leading() ? drop_pin() : state_.keep_awake.pin(std::nullopt);
  }
}

Instant Workload::sync_keep_awake() {
  const Instant now = state_.now();
  const bool was_starting = state_.starts.until().has_value();
  // rouse starts its own backends only in a wake or for load, and a failed wake is cleared away.
  if (state_.policy.scaled && !state_.traits().owned && !state_.scaler.abandoned()) {
    state_.starts.update(state_.observed(), state_.members, lifecycle::cold(state_.lifecycle),
                         state_.policy.ready_timeout, now);
  } else {
    state_.starts = {};
  }
  const bool was_needed = state_.keep_awake.find(KeepAwake::Kind::needed) != nullptr;
  state_.keep_awake.take_stored_pin(state_.observed().stored.pinned_until, all_.wall_time(), now);
  const unsigned min = state_.policy.scaled ? state_.policy.scale.min : 0;
  if (state_.keep_awake.update(state_.members, min, state_.starts.until(), now)) {
    state_.scaler.pin(state_.keep_awake.until());  // The next usage poll adds those of peers.
    drain_.reconsider();
  }
  if (const bool kept = !state_.members.dozing_dependant().empty(); kept != state_.scaler.kept()) {
    state_.scaler.keep(kept);
    drain_.reconsider();
  }
  const bool start_ended = was_starting && !state_.starts.until() && !state_.scaler.abandoned();
  const bool need_ended = was_needed && state_.keep_awake.find(KeepAwake::Kind::needed) == nullptr;
  if (state_.size() > 0 && (start_ended || need_ended)) {
    state_.wanted_at = now;
    state_.scaler.note_use(now);
  }
  const KeepAwake::Reason* pin = state_.keep_awake.find(KeepAwake::Kind::pin);
  return std::min(state_.starts.until().value_or(end_of_time),
                  pin != nullptr && state_.size() > 0 ? pin->until : end_of_time);
}

// Dependants go first. What ends with rouse is left to the drain, which waits while it is busy.
void Workload::sync_ending() {
  const Tenure tenure = state_.tenure();
  const bool drained = !state_.traits().ends_with_rouse || state_.size() == 0;
  if (target_ && !state_.members.has_dependant_up() && !dozer_.delays_exit() &&
      (tenure == Tenure::killed || (tenure == Tenure::closed && drained))) {
    if (!drained) {
      reporter_.warn_of_lost_work();
    }
    target_->shut_down();
  }
}

void Workload::resize(unsigned to, const std::vector<std::string>& victims) {
  if (state_.members.all().empty()) {  // Otherwise a service tells of the wake.
    const std::string news = fmt::format("to a size of {}, since rouse no longer scales it", to);
    state_.log().info("waking {} {}", state_.name, news);
    record({.reason = "Awake", .message = news});
  }
  sizer_.note_resize(to);
  if (to > state_.size()) {
    target_->assign_devices(pool_.claimed_devices());
  }
  target_->resize(state_.size(), to, victims);
  schedule();
}

void Workload::shrink(const Cut& cut) {
  if (const DrainReason why = drain_.reason(); why == DrainReason::outdated ||
                                               why == DrainReason::unresponsive ||
                                               why == DrainReason::restart) {
    demand_.note_restart(why);
  }
  if (cut.size == 0) {
    state_.log().info("stopping: {}", sleep_cause());
  }
  // Otherwise its own checks have found it idle, whatever `rouse why` read before.
  if (drain_.forced()) {
    reporter_.warn_of_lost_work();
  }
  // The size is stored first, so that it is there whenever rouse ends.
  if (cut.size == 0) {
    const std::optional<WallTime> pin = state_.observed().stored.pinned_until;
    store(pin > all_.wall_time() ? pin : std::nullopt);
  }
  resize(cut.size, cut.victims);
}

std::string Workload::sleep_cause() const {
  switch (drain_.reason()) {
    case DrainReason::outdated:
      return "its settings have changed";
    case DrainReason::unresponsive:
      return "it has stopped answering";
    case DrainReason::unresumable:
      return "it may still be paused";
    case DrainReason::restart:
      return drain_.forced() ? "rouse restart --force, without busy checks" : "rouse restart";
    case DrainReason::eviction:
      return "evicted to make room for " + pool_.successor();
    case DrainReason::person:
      return drain_.forced() ? "rouse sleep --force, without busy checks" : "rouse sleep";
    case DrainReason::removal:
      return state_.tenure() >= Tenure::closed ? "rouse is exiting"
                                               : "its service has been removed";
    case DrainReason::idle:
      break;
  }
  if (state_.environment) {
    return "its environment is idle";
  }
  return state_.scaler.abandoned() ? "its wake has failed"
                                   : "idle for " + describe(state_.scaler.last_retention());
}

void Workload::on_shrunk(unsigned from, unsigned to, Duration wait) {
  const ObservedScale& observed = state_.observed();
  const DrainReason reason = drain_.reason();
  if (wait > 0s) {
    const std::string& obstacle = observed.failure ? observed.failure->cause : observed.obstacle;
    state_.log().warn("could not scale down, trying again in {}: {}", describe(wait),
                      obstacle.empty() ? "the size changed meanwhile" : obstacle);
  } else if (to > 0) {
    state_.log().info("back at a size of {}", to);
    record({.reason = "Shrunk", .message = fmt::format("from {} to {} backends", from, to)});
  } else if (reason == DrainReason::eviction || reason == DrainReason::person ||
             !state_.scaler.abandoned()) {
    if (reason == DrainReason::person && !state_.wake_order) {
      drop_pin();
    }
    record({.reason = "Asleep", .message = sleep_cause()});
  }
}

void Workload::note_awake() {
  state_.wanted_at = state_.now();
  state_.scaler.want(state_.now(), std::min(wake_size(), state_.size()));
  if (!state_.leading()) {
    state_.peers->share(state_.name, {.load = sizer_.load(), .woke = true});
  }
  drain_.reconsider();
  schedule();
}

void Workload::note_failed_wake() {
  if (state_.any_ready()) {
    return;  // It is doing well here, whatever a peer has seen.
  }
  if (state_.environment) {
    return;  // It may only have come up before what it calls, so its platform goes on trying.
  }
  state_.scaler.abandon();
  forget_use();
  if (!state_.leading()) {
    state_.peers->share(state_.name, {.woke = false});
  }
  drain_.reconsider();
  schedule();
}

void Workload::forget_use() {
  state_.wanted_at.reset();
  std::ranges::for_each(state_.members.all(), &Member::forget_load);
}

void Workload::drop_pin() {
  state_.keep_awake.pin(std::nullopt);
  store(std::nullopt);
  sync_keep_awake();
}

void Workload::store(std::optional<WallTime> pinned_until) {
  const StoredState& before = state_.observed().stored;
  // Of a member, a stored size also tells that it is rouse who has put it to sleep.
  const bool keeps_size = state_.environment ? !parked() : state_.policy.scale.wakes_to_last();
  const StoredState stored{.last_size = keeps_size ? sizer_.last_size() : before.last_size,
                           .pinned_until = pinned_until};
  if (target_ && stored != before) {
    target_->store(stored);
  }
}

std::optional<OrderRefusal> Workload::wake(const WakeCause& cause, std::optional<Duration> pin) {
  if (!demand_.wakeable()) {
    return OrderRefusal{state_.terminating ? "its namespace is being deleted"
                                           : "rouse does not scale it"};
  }
  state_.wake_order = cause;
  state_.wanted_at = state_.now();
  if (pin) {
    sync_keep_awake();  // So that an earlier change of the stored pin cannot end this one.
    const WallTime now = all_.wall_time();
    state_.keep_awake.pin(after(state_.now(), *pin));
    store(now + std::min<Duration>(*pin, WallTime::max() - now));
  }
  forgive();
  reconcile();
  return std::nullopt;
}

void Workload::sleep(bool force, OnOrderDone on_done) {
  using Kind = KeepAwake::Kind;
  const KeepAwake& keep_awake = state_.keep_awake;
  const KeepAwake::Reason* reason = keep_awake.find(Kind::needed);
  reason = reason != nullptr ? reason : keep_awake.find(Kind::schedule);
  if (!state_.policy.scaled) {
    on_done(OrderRefusal{"rouse does not scale it"});
  } else if (state_.environment) {
    on_done(OrderRefusal{fmt::format("it sleeps only with its environment: rouse sleep {}",
                                     state_.environment->name)});
  } else if (state_.policy.scale.min > 0) {
    on_done(OrderRefusal{fmt::format("scale.min keeps {} up", state_.policy.scale.min)});
  } else if (reason != nullptr) {
    on_done(OrderRefusal{"it is kept up by " + reason->name});
  } else if (state_.scaler.kept()) {
    on_done(OrderRefusal{fmt::format("it is kept up by {}, which dozes and needs it",
                                     state_.members.dozing_dependant())});
  } else {
    // Otherwise the pin goes with the replicas, so that an order which is refused leaves it.
    if (state_.size() == 0) {
      drop_pin();
    }
    if (state_.leading()) {
      waker_.cancel();
      drain_.order_sleep({.force = force, .deadline = after(state_.now(), all_.drain_timeout)},
                         std::move(on_done));
    } else {
      state_.peers->relay_sleep(state_.name, force, std::move(on_done));
    }
    schedule();
  }
}

void Workload::restart(bool force, OnOrderDone on_done) {
  if (!state_.policy.scaled || !state_.traits().owned) {
    on_done(OrderRefusal{"rouse does not run its backends"});
    return;
  }
  if (drain_.ordered() && drain_.reason() != DrainReason::restart) {
    on_done(OrderRefusal{"it is being stopped"});
    return;
  }
  drain_.order_sleep({.reason = DrainReason::restart,
                      .force = force,
                      .deadline = after(state_.now(), all_.drain_timeout)},
                     [this, on_done = std::move(on_done)](const auto& refusal) {
                       if (!refusal) {  // It may have been down, or on its way there.
                         demand_.note_restart(DrainReason::restart);
                       }
                       on_done(refusal);
                     });
  forgive();
}

void Workload::complete(Status status, Audience audience, std::function<void(Status)> callback) {
  const auto whole = std::make_shared<Status>(std::move(status));
  whole->usage.add(state_.own_usage());
  dozer_.add_to(whole->doze);
  if (environment_ != nullptr) {
    whole->parked = parked();
    callback = with_environment(audience, std::move(callback));
  }
  const auto add = lifeline_.guard(
      [this, whole, audience](const Usage& usage) { reporter_.add_to(*whole, usage, audience); });
  const auto finish = [add, whole, callback = std::move(callback)](const Usage& usage) {
    add(usage);
    callback(std::move(*whole));
  };
  if (state_.members.all().size() == 1) {
    finish(whole->usage);
  } else {
    state_.poll_usage(finish);
  }
}

void Workload::take_share(const std::string& peer, const Share& share) {
  if (!state_.leading()) {
    return;
  }
  state_.members.take_load(peer, share.load, state_.now());
  if (share.waits && (state_.size() == 0 || state_.dozing()) && state_.policy.scaled) {
    demand_.note_peer_waits();
  }
  // News of a failure may come late, and says nothing of what somebody else has started since.
  const bool may_be_its_wake = state_.size() == 0 || state_.observed().may_be_sized_by_rouse;
  if (share.woke && *share.woke) {
    note_awake();
  } else if (share.woke && may_be_its_wake) {
    note_failed_wake();
  }
  schedule();
}

void Workload::answer_poll(const std::string& peer, const Cordon& cordon,
                           std::function<void(const Usage&)> callback) {
  cordons_.set_for_peer(peer, cordon);
  if (cordon.all_but && !cordons_.set_by_peer()) {
    callback({.doubt = "it is shrinking the workload itself"});
  } else {
    state_.members.poll_usage(dozer_.told_to_peers(state_.own_usage()), state_.observed().replicas,
                              std::move(callback));
  }
}

void Workload::start_afresh() {
  if (state_.size() > 0 && !state_.scaler.abandoned()) {
    note_untraced_end(state_.now());
    state_.scaler.want(state_.now(), state_.size());
  }
  drain_.reconsider();
  schedule();
}

}  // namespace rouse::activator
