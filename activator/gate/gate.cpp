#include "activator/gate/gate.h"

#include <algorithm>
#include <utility>

#include "activator/gate/ticket.h"
#include "config/model/service.h"

namespace rouse::activator {
namespace {

// Releasing a long queue in batches puts its first requests on the wire at once, and lets later
// ones reuse their connections.
constexpr int admissions_per_turn = 32;
// The request that found a backend unreachable may have left, and with it its gate's timer.
constexpr Duration slot_retry_interval = 250ms;
// The narrowest window of a Pacer, for each backend and all workers together. Servers with a limit
// on connections commonly allow 150 or more.
constexpr size_t release_window = 128;

}  // namespace

Gate::Gate(Executor& worker, std::shared_ptr<const EndpointSnapshot> snapshot,
           SharedState& shared_state, Callbacks callbacks)
    : worker_(worker),
      log_(snapshot->settings->name),
      shared_state_(shared_state),
      on_demand_(std::move(callbacks.on_demand)),
      on_trouble_(std::move(callbacks.on_trouble)),
      on_sample_(std::move(callbacks.on_sample)),
      snapshot_(std::move(snapshot)),
      meter_(worker, std::move(callbacks.on_load)),
      queue_timer_(worker, [this] { serve_queue(); }) {}

// Nothing else is left when a service goes, but it does not wait for these.
Gate::~Gate() {
  for (auto next = quiet_.begin(); next != quiet_.end();) {
    (next++)->second->holder_.on_dismissed();
  }
  for (auto next = quiet_.begin(); next != quiet_.end();) {
    (next++)->second->holder_.on_refused(Refusal::asleep, 1s);
  }
}

void Gate::apply(std::shared_ptr<const EndpointSnapshot> snapshot) {
  const bool wake_failed = snapshot->refuse_until > snapshot_->refuse_until;
  const bool was_limited = limited();
  const bool was_closed = closed();
  const bool begins_metering = snapshot->signal && !snapshot_->signal;
  snapshot_ = std::move(snapshot);
  balancer_.update(snapshot_->backends);
  if (balancer_.size() == 0) {
    outage_.reset();
  }
  meter_.share_peaks(snapshot_->signal == config::Signal::peak ? &shared_state_.load : nullptr);
  if (closed() != was_closed) {
    sort_by_passage();
  }
  // The burst that wakes a dormant service is held before its size follows its load.
  if (begins_metering) {
    for (const auto* queue : {&queue_, &barred_}) {
      for (const auto& [number, ticket] : *queue) {
        ticket->count_as_held_load(worker_.now());
      }
    }
  }
  if (limited() && (!was_limited || was_closed)) {
    for (const auto& [number, ticket] : queue_) {
      ticket->wait_for_slot(worker_.now());
    }
  }
  demand_told_ = false;
  if (wake_failed) {
    last_end_.reset();
  }
  if (wake_failed || refuses_members()) {
    refuse_held(wake_failed);
  }
  dismiss_quiet();
  serve_queue();
}

void Gate::sort_by_passage() {
  queue_.merge(barred_);
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto held = next++;
    if (bars(*held->second)) {
      held->second->stop_waiting_for_slot();
      barred_.insert(queue_.extract(held));
    }
  }
}

// A refusal may end other tickets, so each is looked up afresh.
void Gate::refuse_held(bool wake_failed) {
  while (wake_failed && !barred_.empty()) {
    barred_.begin()->second->refuse(Refusal::wake_failed);
  }
  for (auto next = queue_.begin(); next != queue_.end();) {
    const auto [number, ticket] = *next;
    if (wake_failed && (!ticket->of_member() || balancer_.size() == 0)) {
      ticket->refuse(Refusal::wake_failed);
    } else if (ticket->of_member() && refuses_members()) {
      ticket->refuse(Refusal::asleep);
    }
    next = queue_.upper_bound(number);
  }
}

Usage Gate::usage() const {
  Usage usage{.held = ordinary_held(),
              .last_end = last_end_,
              .last_visit = last_visit_,
              .requests = requests_};
  if (traffic_) {
    usage.visitors = traffic_->visitors();
    if (const auto* oldest = static_cast<const Ticket*>(traffic_->oldest())) {
      usage.oldest = oldest->holder_.visit();
    }
  }
  balancer_.count_into(usage);
  if (in_environment()) {
    usage.member_calls = members_held_ + members_in_flight_;
    usage.in_flight -= members_in_flight_;
  }
  if (in_shortage() && usage.unreachable) {
    usage.unreachable.reset();
    usage.shortage = outage_->shortage;
  }
  usage.closing = snapshot_->scaled ? balancer_.quiet_left_behind() : 0;
  if (usage.closing > 0 && snapshot_->freezing) {
    usage.closing -= static_cast<size_t>(
        std::ranges::count_if(quiet_, [](const auto& entry) { return entry.second->parked(); }));
  }
  return usage;
}

void Gate::note_visit(Instant time, const Ip& client, std::string_view method,
                      std::string_view path, std::string_view user_agent) {
  Visit& visit = last_visit_ ? *last_visit_ : last_visit_.emplace();
  visit.assign(time, client, method, path, user_agent);
  traffic().note_visit(visit);
}

Traffic& Gate::begin_traffic() {
  traffic_ = std::make_unique<Traffic>(std::move(on_sample_));
  return *traffic_;
}

void Gate::flush_sample() {
  if (traffic_) {
    traffic_->flush(worker_.now());
  }
}

void Gate::enter(Ticket& ticket) {
  const Instant now = worker_.now();
  // Every backend gets its chance, even if trying the first used up the time.
  if (ticket.misses_ > 0 && ticket.misses_ >= balancer_.size() && now >= deadline_of(ticket)) {
    ticket.time_out();
    return;
  }
  if (ticket.met_shortage_ && now >= connect_deadline_of(ticket)) {
    ticket.time_out();
    return;
  }
  if (!bars(ticket) && admit_at_once(ticket, now)) {
    return;
  }
  if (ticket.of_member() && refuses_members()) {
    ticket.refuse(Refusal::asleep);
  } else if (backing_off(ticket, now)) {
    ticket.refuse(Refusal::wake_failed);
  } else {
    hold(ticket, now);
  }
}

void Gate::enter_quietly(Ticket& ticket) {
  if (ticket.misses_ < balancer_.size() && !closed()) {
    const size_t first = balancer_.find_preferred(ticket.preference_).value_or(ticket.number_);
    ticket.attach_quietly(balancer_.at_turn(first + ticket.misses_));
    ticket.holder_.on_admitted(*ticket.backend_);
  } else if (ticket.met_shortage_) {
    ticket.refuse(Refusal::overloaded);
  } else if (!snapshot_->scaled) {
    ticket.refuse(Refusal::no_backend);
  } else {
    ticket.refuse(failing() ? Refusal::wake_failed : Refusal::asleep);
  }
}

// A backend is stopped only after a usage poll that follows the snapshot without it, so this is in
// time.
void Gate::dismiss_quiet() {
  if (!snapshot_->scaled) {
    return;
  }
  for (auto next = quiet_.begin(); next != quiet_.end();) {
    Ticket& ticket = *(next++)->second;
    if (balancer_.has_left(*ticket.backend_) && !ticket.parked()) {
      ticket.holder_.on_dismissed();
    }
  }
}

bool Gate::admit_at_once(Ticket& ticket, Instant now) {
  if (limited()) {
    const std::optional<Slots::Slot> slot =
        shared_state_.slots.take(ticket.place_in_line(), now, ticket.preference_);
    if (slot) {
      ticket.admit(*slot, now);
    }
    return slot.has_value();
  }
  // Each arrival moves the queue up by one, so that arrivals cannot outrun the batches.
  if (!queue_.empty() && queue_.begin()->first < ticket.number_) {
    admit_oldest();
    return false;
  }
  Backend* backend = balancer_.take_slot(now, ticket.preference_);
  if (backend != nullptr) {
    ticket.admit(*backend, now);
  }
  return backend != nullptr;
}

void Gate::hold(Ticket& ticket, Instant now) {
  if (!ticket.of_member()) {
    tell_demand();  // Even a request that finds no room is a reason to wake.
  }
  // Alone, a service may fill every connection: further clients then wait in the kernel.
  const bool competes = ticket.keeps_connection_ && shared_state_.held_connections.has_rivals();
  if (!ticket.take_room(competes)) {
    ticket.refuse(Refusal::hold_full);
    return;
  }
  (bars(ticket) ? barred_ : queue_).emplace(ticket.number_, &ticket);
  members_held_ += ticket.kind_ == Ticket::Kind::member ? 1U : 0U;
  if (!has_backlog_) {
    has_backlog_.emplace(shared_state_.gates_with_backlog);
  }
  queue_timer_.start_soon();
  ticket.count_as_held_load(now);
  if (limited() && !bars(ticket)) {
    ticket.wait_for_slot(now);
  }
}

// By mail even to this worker, so that a usage poll which follows cannot miss it.
void Gate::grant(uint64_t number, Slots::Slot slot) {
  worker_.post([this, number, slot] {
    if (const auto held = queue_.find(number); held != queue_.end()) {
      held->second->admit(slot, worker_.now());
    } else {
      shared_state_.slots.give_back(slot, worker_.now());
    }
  });
}

bool Gate::admit_oldest() {
  if (queue_.empty() || limited()) {
    return false;
  }
  const Instant now = worker_.now();
  Ticket& oldest = *queue_.begin()->second;
  const size_t window =
      std::max<size_t>(release_window / shared_state_.gates_with_backlog, 1) * balancer_.size();
  if (!pacer_.allows(oldest.arrival_, window, now)) {
    return false;
  }
  Backend* backend = balancer_.take_slot(now, oldest.preference_);
  if (backend == nullptr) {
    pacer_.end_release();
    return false;
  }
  oldest.admit(*backend, now);
  return true;
}

void Gate::serve_queue() {
  if (batch_posted_) {
    return;
  }
  int admitted = 0;
  while (admitted < admissions_per_turn && admit_oldest()) {
    ++admitted;
  }
  if (admitted == admissions_per_turn) {
    batch_posted_ = true;
    worker_.post([this] {
      batch_posted_ = false;
      serve_queue();
    });
    return;
  }
  const Instant now = worker_.now();
  for (const auto* queue : {&queue_, &barred_}) {
    while (!queue->empty() && deadline_of(*queue->begin()->second) <= now) {
      queue->begin()->second->time_out();
    }
  }
  watch_queue();
}

void Gate::watch_queue() {
  if (queue_.empty()) {
    pacer_.end_release();
  }
  if (!holds_any()) {
    has_backlog_.reset();
    queue_timer_.stop();
    return;
  }
  queue_timer_.start_at(
      std::min(queue_.empty() ? end_of_time : next_queue_check(),
               barred_.empty() ? end_of_time : deadline_of(*barred_.begin()->second)));
  if (ordinary_held() > 0) {
    tell_demand();
  }
}

Instant Gate::next_queue_check() {
  const Instant now = worker_.now();
  const Ticket& oldest = *queue_.begin()->second;
  Instant next_chance = limited() ? shared_state_.slots.retry(now)
                                  : std::max(balancer_.next_trial(oldest.preference_),
                                             pacer_.next_chance(oldest.arrival_, now));
  if (limited() && balancer_.size() > 0) {
    next_chance = std::min(next_chance, now + slot_retry_interval);
  }
  return std::min(deadline_of(oldest), next_chance);
}

void Gate::tell_demand() {
  if (!std::exchange(demand_told_, true)) {
    on_demand_(snapshot_->serial, last_visit_.value_or(Visit{}));
  }
}

bool Gate::awaits_wake() const { return down() && worker_.now() < snapshot_->stalled_from; }

bool Gate::failing() const {
  return down() && !snapshot_->waking_since && worker_.now() < snapshot_->failing_until;
}

// Only an environment closes the passage.
bool Gate::in_environment() const {
  const std::optional<config::Tenancy>& tenancy = settings().tenancy;
  return closed() || (tenancy && !tenancy->environment.empty());
}

size_t Gate::ordinary_held() const {
  return queue_.size() + barred_.size() - (in_environment() ? members_held_ : 0);
}

bool Gate::bars(const Ticket& ticket) const { return closed() && !ticket.of_member(); }

bool Gate::refuses_members() const {
  return snapshot_->passage == EndpointSnapshot::Passage::asleep && balancer_.size() == 0;
}

bool Gate::backing_off(const Ticket& ticket, Instant now) const {
  return (snapshot_->backends.empty() || bars(ticket)) && now < snapshot_->refuse_until;
}

// Nothing will wake a service that is not scaled. And in a shortage, waiting for longer would keep
// the very descriptors that are lacking.
Instant Gate::connect_deadline_of(const Ticket& ticket) const {
  const bool futile = in_shortage() || (!snapshot_->scaled && (outage_ || balancer_.size() == 0));
  const Instant since = outage_ ? std::max(outage_->since, ticket.arrival_) : ticket.arrival_;
  return futile ? after(since, settings().timeouts.connect) : end_of_time;
}

Instant Gate::deadline_of(const Ticket& ticket) const {
  return std::min(after(ticket.arrival_, settings().hold.timeout), connect_deadline_of(ticket));
}

bool Gate::limited() const { return settings().scale.limit.has_value(); }

}  // namespace rouse::activator
