#include "activator/service/service.h"

#include <algorithm>
#include <utility>

#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// A backend with one thread answers no probe while it has a request, even one whose client has
// left.
constexpr Duration longest_silence = 30s;
// A probe tells only when it passes, so this is how often dependants hear what else it has seen.
constexpr Duration probe_news_interval = 1s;

void show_doze(const lifecycle::Dozing& dozing, EndpointSnapshot& snapshot) {
  using lifecycle::Dozing;
  if (const auto* paused = std::get_if<Dozing::Paused>(&dozing.stage)) {
    snapshot.refuse_until = std::max(snapshot.refuse_until, paused->retry_at);
  } else if (!lifecycle::dozing_at<Dozing::Preparing, Dozing::Pausing, Dozing::Unsure>(dozing)) {
    snapshot.waking_since = dozing.since;
  }
}

}  // namespace

Service::Seed::Seed(Settings first, const Context& context)
    : settings(std::move(first)),
      gates(std::make_unique<Gates>(
          context, EndpointSnapshot{.settings = settings, .scaled = settings->scaled()})),
      since(context.control.now()) {}

Service::Service(Seed seed, const Context& context, std::function<void()> on_sync)
    : context_(context),
      on_sync_(std::move(on_sync)),
      join_timer_(context.control, [this] { join_workload(); }),
      probe_news_timer_(context.control, [this] { workload_->schedule(); }),
      gates_(std::move(seed.gates)),
      readiness_(context.control, context.start_prober, [this] { workload_->schedule(); }),
      recorder_(seed.settings->name, seed.since, std::move(seed.savings)),
      schedule_(context.control, [this] { join_timer_.start_soon(); }),
      needs_(seed.settings->name, [this] { join_timer_.start_soon(); }) {
  own_state().settings = std::move(seed.settings);
  gates_->report_to({.on_demand = [this] { workload_->schedule(); },
                     .on_load = std::bind_front(&Service::take_load, this),
                     .on_trouble = std::bind_front(&Service::take_trouble, this)});
  schedule_.configure(settings().awake);
  open_source(std::move(seed.source));
  if (seed.target) {
    workload_ = context.workloads.open(seed.workload, std::move(seed.target));
    workload_->add(*this);
    join_timer_.start_soon();  // Its source may name another by now.
  } else {
    join_workload();
  }
  if (seed.seen_asleep) {
    workload_->begin_asleep();
    journal().begin_asleep();
  }
  // A quiet request is never held, so backends that are known already go out before the routes.
  sync();
}

Service::~Service() {
  announce();
  source_->on_change([] {});
  workload_->remove(*this);
}

void Service::open_source(std::shared_ptr<EndpointSource> opened) {
  if (source_) {
    source_->on_change([] {});
  }
  const auto former =
      std::exchange(source_, opened ? std::move(opened) : context_.open_source(settings()));
  if (former && former->output() != nullptr && source_->output() != nullptr) {
    *source_->output() = *former->output();
  }
  source_->on_change([this] { join_timer_.start_soon(); });
}

// It leaves a workload only from its own timer, since that may destroy the workload.
void Service::join_workload() {
  if (!workload_ || (workload_->state().name != source_->observed().workload && !closed())) {
    const auto former = std::exchange(workload_, context_.workloads.open(*source_));
    workload_->add(*this);
    if (former) {
      record({WakeEvent::Dropped{}});
      former->remove(*this);
      sync();  // From here on its gates send the former workload nothing new.
      former->add_leaver(poll_);
      workload_->inherit_orders(*former);
      context_.workloads.keep_while_releasing(former);
    }
  }
  workload_->schedule();
}

void Service::configure(Settings settings) {
  own_state().next_settings.reset();
  adopt(std::move(settings));
  source_->configure(this->settings());
}

void Service::anticipate(Settings next) {
  own_state().next_settings = std::move(next);
  workload_->anticipate(*state().next_settings);
}

void Service::replace_driver() {
  adopt(std::exchange(own_state().next_settings, nullptr));
  ++dialling_;
  readiness_.update({}, false);
  open_source();
  if (workload_->state().name.empty() && source_->observed().workload.empty()) {
    workload_->replace_target(source_->open_target());
  }
  join_workload();
  sync();
}

void Service::adopt(Settings settings) {
  announce();  // It may be leaving its namespace.
  const Settings before = std::exchange(own_state().settings, std::move(settings));
  const config::Service& now = this->settings();
  if (before->tls != now.tls || before->timeouts != now.timeouts) {
    ++dialling_;
  }
  schedule_.configure(now.awake);
  workload_->sync_policy();
  workload_->forgive();
  // The gates must have them before the routes that come with them.
  publish_snapshot();
}

void Service::set_needs(const std::vector<Service*>& needs) {
  std::vector<Needs*> ties(needs.size());
  std::ranges::transform(needs, ties.begin(), [](Service* need) { return &need->needs_; });
  needs_.set(ties);
}

void Service::set_tenure(Tenure tenure) {
  if (tenure >= Tenure::closed && !closed()) {
    workload_->note_untraced_end(context_.control.now());
  }
  own_state().tenure = tenure;
  gates_->set_routed(tenure == Tenure::current);
  workload_->sync_policy();
}

void Service::close_gates(std::optional<Instant> last_end, std::function<void()> on_done) {
  own_state().tenure = Tenure::gone;
  if (last_end) {
    workload_->note_untraced_end(*last_end);
  }
  gates_->close(std::move(on_done));
}

std::optional<OrderRefusal> Service::wake(const Visit& visit, std::optional<Duration> pin) {
  return workload_->wake({.service = settings().name, .visit = visit}, pin);
}

void Service::sleep(bool force, OnOrderDone on_done) {
  if (closed()) {
    on_done(OrderRefusal{"rouse is exiting"});
  } else {
    workload_->sleep(force, std::move(on_done));
  }
}

void Service::restart(bool force, OnOrderDone on_done) {
  if (closed()) {
    on_done(OrderRefusal{"rouse is exiting"});
  } else {
    workload_->restart(force, std::move(on_done));
  }
}

void Service::sync() {
  MemberState& own = own_state();
  own.scheduled_until = schedule_.closes_at();
  if (!closed()) {
    sync_endpoints();
    publish_snapshot();
  }
  own.demand = closed() ? std::nullopt : gates_->demand();
  sync_needs();
  Resources saves = workload_->state().resources();
  for (auto& [name, amount] : saves) {
    amount *= workload_->wake_size();
  }
  const State shown = shown_state();
  const ObservedScale& observed = workload_->state().observed();
  recorder_.sync(shown, observed, saves, context_.control.now());
  journal().sync(shown, static_cast<unsigned>(gates_->published().backends.size()), observed,
                 context_.control.now());
  context_.on_news(settings(), shown);
  on_sync_();
}

void Service::sync_endpoints() {
  MemberState& own = own_state();
  const ObservedEndpoints& observed = source_->observed();
  const ObservedScale& scale = workload_->state().observed();
  // The endpoints of another workload wait until it has joined that, and so heeds its cordon.
  if (observed.workload != workload_->state().name) {
    own.stale = true;
    return;
  }
  if (observed.failure && observed.failure != own.failure) {
    Log(settings().name).warn("{}", observed.failure->cause);
  }
  own.synced = observed.synced;
  own.stale = observed.stale;
  own.failure = observed.failure;

  const bool sealed = workload_->state().sealed();
  readiness_.suspend(sealed);
  readiness_.update(observed.endpoints, scaled());
  // Demand from before any of these changes says nothing of whether requests wait now.
  const bool resized = !scale.resizing && std::exchange(known_size_, scale.size) != scale.size;
  const bool more_stand_by =
      std::exchange(known_standby_, readiness_.standing_by()) < readiness_.standing_by();
  const bool cordoned = workload_->cordon().all_but.has_value();
  const bool newly_cordoned = !std::exchange(known_cordoned_, cordoned) && cordoned;
  if ((resized || more_stand_by || newly_cordoned) && gates_->demand()) {
    gates_->renew_demand();
  } else if (gates_->demand()) {
    readiness_.call_up_standby();
  }

  // Whatever is still listed at a size of 0 is about to be stopped.
  const bool doomed = scaled() && scale.size == 0U && !scale.resizing;
  ready_ = doomed ? std::vector<ReadyBackend>{} : readiness_.ready();
  wakes_ += scaled() && !ready_.empty() && own.ready == 0 ? 1U : 0U;
  own.ready = static_cast<unsigned>(ready_.size());
  unready_since_ = ready_.empty() && scale.size > 0U && !sealed
                       ? std::optional(unready_since_.value_or(context_.control.now()))
                       : std::nullopt;
  own.lapsed = observed.lapsed;
  own.listings.clear();
  for (const Endpoint& endpoint : observed.endpoints) {
    own.protocol = endpoint.protocol;
    own.listings[endpoint.replica_key()] = {.address = endpoint.addresses.front(),
                                            .unresponsive = readiness_.unresponsive(endpoint.id)};
  }
  for (const ReadyBackend& backend : ready_) {
    own.listings[backend.replica] = {.address = backend.address, .ready = true};
  }
  own.obstacle = endpoints_obstacle();
  // Where nothing leads to its Service, waiting for that would be of no use.
  own.serving = workload_->state().environment &&
                std::ranges::any_of(observed.endpoints, [&](const Endpoint& each) {
                  return serves(each) && (observed.dependants_reach(each) ||
                                          observed.reach == ObservedEndpoints::Reach::none);
                });
}

bool Service::serves(const Endpoint& endpoint) const {
  const std::string& replica = endpoint.replica_key();
  return state().has_ready(replica) && workload_->cordon().admits(replica) &&
         !workload_->state().sealed();
}

void Service::publish_snapshot() {
  const WorkloadState& workload = workload_->state();
  const config::Scale& scale = workload.scaler.scale();
  // While another service of the workload could be served, no wake fails on this one's behalf.
  if (state().failure && ready_.empty() && gates_->demand() && scaled() &&
      workload.members.any(std::not_fn(&MemberState::failure))) {
    refuse_until_ = context_.control.now() + 1s;
  }
  EndpointSnapshot snapshot{
      .settings = state().settings,
      .scaled = scaled(),
      .signal = workload.policy.scaled && scale.max ? std::optional(scale.signal) : std::nullopt,
      .wakes = wakes_,
      .dozing = workload.dozing(),
      .freezing = workload_->dozer().freezes(),
      .dozer = workload.paused_by ? workload.paused_by : workload.policy.dozer,
      .refuse_until = refuse_until_,
      .usual_wake = recorder_.usual_wake()};
  if (const auto* backoff = std::get_if<lifecycle::Backoff>(&workload.lifecycle)) {
    snapshot.refuse_until = std::max(refuse_until_, backoff->retry_at);
    snapshot.failing_until = backoff->failed_at + lifecycle::failing_shown_for;
  }
  if (const lifecycle::Attempt* attempt = lifecycle::attempt_of(workload.lifecycle)) {
    snapshot.waking_since = attempt->began;
  } else if (unready_since_) {
    snapshot.stalled_from = after(*unready_since_, settings().ready.timeout);
  }
  if (const auto* dozing = std::get_if<lifecycle::Dozing>(&workload.lifecycle)) {
    show_doze(*dozing, snapshot);
  }
  if (const auto& terms = workload.environment) {
    snapshot.passage = terms->passage;
    snapshot.waking_since = terms->waking_since ? terms->waking_since : snapshot.waking_since;
  }
  // Those who were held for the rest of its environment, or for a resume, have waited for a wake
  // too.
  const bool opens = snapshot.passage == EndpointSnapshot::Passage::open &&
                     gates_->published().passage != snapshot.passage;
  const bool resumed = gates_->published().dozing && !snapshot.dozing;
  if (opens || resumed) {
    snapshot.wakes = ++wakes_;
  }
  // A backend that thaws closes its idle connections at once, since they have timed out.
  dialling_ += resumed ? 1U : 0U;
  const bool sealed = workload.sealed();
  for (const ReadyBackend& backend : ready_) {
    if (!sealed && workload_->cordon().admits(backend.replica)) {
      snapshot.backends.emplace_back(backend).dialling = dialling_;
    }
  }
  gates_->publish(std::move(snapshot));
}

void Service::sync_needs() {
  const WorkloadState& workload = workload_->state();
  const auto& endpoints = source_->observed().endpoints;
  Needs::Standing standing{.workload = workload.name,
                           .environment = workload.policy.environment,
                           .synced = workload.synced()};
  if (needs_.has_dependants()) {
    standing.serving = !closed() && std::ranges::any_of(endpoints, [this](const Endpoint& each) {
      return source_->observed().dependants_reach(each) && serves(each);
    });
    standing.waits_for_room =
        workload_->waker().waits_for_room() || workload_->dozer().waits_for_room();
    standing.obstacle = standing.serving ? "" : own_obstacle();
    if (!standing.serving && !closed() && !readiness_.obstacle().empty()) {
      probe_news_timer_.start(probe_news_interval);
    }
    if (std::holds_alternative<lifecycle::Backoff>(workload.lifecycle) || workload.paused()) {
      standing.failed_wake = recorder_.last_failure();
    }
  }
  needs_.publish(std::move(standing));
  own_state().needs = needs_.observe();

  const bool runs = closed() ? state().needs.needed() || workload_->delays_exit()
                             : !workload.vacant() || !endpoints.empty() ||
                                   (workload_->demand().restarting() && !workload.waking());
  if (!state().next_settings || (closed() && !runs)) {
    needs_.forget_former();
  }
  needs_.claim(claim_on_needs(runs));
}

std::optional<Instant> Service::claim_on_needs(bool runs) const {
  const WorkloadState& workload = workload_->state();
  // Until its doze is known, it must not resume its needs. And a backend that is told to exit may
  // have to save its state in a need.
  const bool may_be_paused = workload.dozing() ? workload.paused() : workload.sealed();
  if (runs && may_be_paused && !closed() && !workload_->cordon().all_but) {
    return workload.awaits_resume() ? workload.resume_seniority() : ObservedNeeds::dozing;
  }
  if (runs) {
    return ObservedNeeds::firm;
  }
  return workload.waking() ? std::optional(workload_->waker().seniority()) : std::nullopt;
}

void Service::record(const WakeEvent& event) {
  const Instant now = context_.control.now();
  const std::optional<Event> news = recorder_.record(event, workload_->state().observed(), now);
  journal().record(event, recorder_.last_wake(), now);
  if (news) {
    workload_->record(*news);
  }
}

void Service::record(const Event& event) { journal().record(event, context_.control.now()); }

void Service::take_load(const LoadStep& step) {
  history_.add(step, load_window());
  gates_->shared_state().mean_response_time = history_.mean_response_time();
  workload_->schedule();
}

// Elsewhere a platform or the driver finds and replaces a backend that has stopped answering.
void Service::take_trouble(const std::string& endpoint) {
  if (workload_->state().traits().ends_with_rouse && !closed()) {
    readiness_.recheck(endpoint, std::min(longest_silence, settings().timeouts.first_byte));
  }
}

Load Service::load() const {
  const Instant now = context_.control.now();
  Load load = history_.at(now, load_window());
  load.at_least = gates_->shared_state().slots.backends_lacked(now);
  return load;
}

std::optional<Duration> Service::load_window() const {
  const config::Scale& scale = workload_->state().policy.scale;
  return scale.signal == config::Signal::average ? std::optional(scale.window) : std::nullopt;
}

void Service::poll_usage(std::function<void(const Usage&)> callback) {
  const Usage own{.needed = needs_.may_be_needed(),
                  .relied_on = needs_.needed_since() == ObservedNeeds::firm};
  if (closed()) {
    callback(own);
  } else {
    gates_->poll_usage(own, std::move(callback));
  }
}

bool Service::scaled() const {
  const WorkloadState& workload = workload_->state();
  return !workload.terminating &&
         (workload_->demand().wakeable() || workload.waking() || settings().scaled());
}

void Service::inspect(Audience audience, std::function<void(Status)> callback) {
  poll_usage([this, audience, callback = std::move(callback)](const Usage& usage) {
    workload_->complete(status_with(usage), audience, callback);
  });
}

Status Service::status_with(const Usage& usage) const {
  const WorkloadState& workload = workload_->state();
  const bool awaits_needs = std::holds_alternative<lifecycle::Queued>(workload.lifecycle) &&
                            !workload.needs_obstacle().empty();
  Status status{.settings = state().settings,
                .time = context_.control.now(),
                .state = shown_state(),
                .scaled = scaled(),
                .exiting = closed() && state().tenure != Tenure::gone,
                .ready = static_cast<unsigned>(gates_->published().backends.size()),
                .usage = usage,
                .obstacle = awaits_needs ? workload.needs_obstacle() : own_obstacle(),
                .wakes_at = schedule_.opens_at(),
                .resources = workload.resources()};
  status.about_callers = about_callers_;
  status.has_output = output() != nullptr;
  status.lately = journal().lately(status.time);
  recorder_.add_to(status);
  auto others = usage.backends;
  for (const Replica& replica : workload.observed().replicas) {
    others.erase(replica.key);
    status.backends.push_back(
        {.replica = replica.key,
         .name = replica.name,
         .address = state().address_of(replica.key),
         .in_flight = usage.in_flight_on(replica.key),
         .ready = state().has_ready(replica.key) && !workload.sealed(),
         .draining = !workload_->cordon().admits(replica.key) && !workload.dozing(),
         .dozing = workload.dozes(replica.key)});
  }
  for (const auto& [replica, backend] : others) {
    status.backends.push_back({.replica = replica,
                               .name = backend.address.text(),
                               .address = backend.address,
                               .in_flight = backend.in_flight,
                               .ready = state().has_ready(replica),
                               .draining = !state().has_ready(replica)});
  }
  return status;
}

std::string Service::own_obstacle() const {
  const ObservedScale& scale = workload_->state().observed();
  if (std::holds_alternative<lifecycle::Queued>(workload_->state().lifecycle) &&
      !workload_->waker().pool_obstacle().empty()) {
    return workload_->waker().pool_obstacle();
  }
  if (workload_->state().dozing()) {
    return workload_->dozer().obstacle();
  }
  if (state().failure) {
    return state().failure->cause;
  }
  if (scale.failure && !scale.out_of_reach) {
    return scale.failure->cause;
  }
  return endpoints_obstacle().empty() ? scale.obstacle : endpoints_obstacle();
}

std::string Service::endpoints_obstacle() const {
  const std::string probed = readiness_.obstacle();
  return probed.empty() ? source_->observed().obstacle : probed;
}

State Service::shown_state() const {
  const WorkloadState& workload = workload_->state();
  const lifecycle::State& now = workload.lifecycle;
  if (closed()) {
    return State::stopping;
  }
  if (workload.dozing()) {
    return shown_while_dozing();
  }
  if (!scaled()) {
    return ready_.empty() && workload.synced() ? State::failing : State::awake;
  }
  if (workload.waking()) {
    return State::waking;
  }
  if (const auto* backoff = std::get_if<lifecycle::Backoff>(&now);
      backoff != nullptr &&
      context_.control.now() < backoff->failed_at + lifecycle::failing_shown_for) {
    return State::failing;
  }
  if (std::holds_alternative<lifecycle::Stopping>(now)) {
    return State::stopping;
  }
  if (!ready_.empty()) {
    return workload.environment && workload.environment->waking_since ? State::waking
                                                                      : State::awake;
  }
  return std::holds_alternative<lifecycle::Asleep>(now) ||
                 std::holds_alternative<lifecycle::Unknown>(now)
             ? State::asleep
             : State::waking;
}

State Service::shown_while_dozing() const {
  using lifecycle::Dozing;
  const WorkloadState& workload = workload_->state();
  if (workload.size() == 0) {
    return State::stopping;
  }
  if (lifecycle::dozing_at<Dozing::Paused>(workload.lifecycle)) {
    return State::dozing;
  }
  const bool resumes = workload.resuming() ||
                       lifecycle::dozing_at<Dozing::Waiting, Dozing::Lost>(workload.lifecycle);
  return resumes || workload_->dozer().wanted() ? State::waking : State::dozing;
}

}  // namespace rouse::activator
