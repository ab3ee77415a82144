#include "activator/gate.h"

#include <utility>

namespace rouse::activator {
namespace {

// Releasing a long queue in batches puts its first requests on the wire at once, and lets later
// ones reuse their connections.
constexpr int admissions_per_turn = 32;
constexpr size_t longest_visit_text = 256;

}  // namespace

Gate::Gate(Executor& worker, const config::Service& settings, HoldQuotas quotas, OnDemand on_demand)
    : worker_(worker),
      settings_(settings),
      log_(settings.name),
      quotas_(quotas),
      on_demand_(std::move(on_demand)),
      queue_timer_(worker, [this] { serve_queue(); }) {}

void Gate::apply(std::shared_ptr<const Rotation> rotation) {
  const bool wake_failed = rotation->refuse_until > rotation_->refuse_until;
  rotation_ = std::move(rotation);
  balancer_.update(rotation_->backends);
  demand_told_ = false;
  if (wake_failed) {
    last_end_.reset();
    while (!queue_.empty()) {
      queue_.begin()->second->refuse(Refusal::wake_failed);
    }
  }
  serve_queue();
}

Usage Gate::usage() const {
  Usage usage{.held = queue_.size(), .last_end = last_end_, .last_visit = last_visit_};
  balancer_.count_into(usage);
  return usage;
}

void Gate::note_visit(Instant time, const Ip& client, std::string_view method,
                      std::string_view path, std::string_view user_agent) {
  Visit& visit = last_visit_ ? *last_visit_ : last_visit_.emplace();
  visit.time = time;
  visit.client = client;
  visit.method = method.substr(0, longest_visit_text);
  visit.path = path.substr(0, longest_visit_text);
  visit.user_agent = user_agent.substr(0, longest_visit_text);
}

void Gate::enter(Ticket& ticket) {
  const Instant now = worker_.now();
  // Every backend gets its chance, even if trying the first used up the time.
  if (ticket.misses_ > 0 && ticket.misses_ >= balancer_.size() && now >= deadline_of(ticket)) {
    ticket.time_out();
    return;
  }
  // Each arrival moves the queue up by one, so that arrivals cannot outrun the batches.
  const bool overtakes = !queue_.empty() && queue_.begin()->first < ticket.number_;
  if (overtakes) {
    admit_oldest();
  } else if (Backend* backend = balancer_.take_slot(now)) {
    ticket.admit(*backend, now);
    return;
  }
  if (backing_off(now)) {
    ticket.refuse(Refusal::wake_failed);
  } else {
    hold(ticket);
  }
}

void Gate::hold(Ticket& ticket) {
  tell_demand();  // Even a request that finds no room is a reason to wake.
  if (!ticket.place_.take(1) || !ticket.memory_.take(ticket.bytes_)) {
    ticket.refuse(Refusal::hold_full);
    return;
  }
  queue_.emplace(ticket.number_, &ticket);
  queue_timer_.start_soon();
}

bool Gate::admit_oldest() {
  const Instant now = worker_.now();
  Backend* backend = queue_.empty() ? nullptr : balancer_.take_slot(now);
  if (backend != nullptr) {
    queue_.begin()->second->admit(*backend, now);
  }
  return backend != nullptr;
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
  while (!queue_.empty() && deadline_of(*queue_.begin()->second) <= now) {
    queue_.begin()->second->time_out();
  }
  watch_queue();
}

void Gate::watch_queue() {
  if (queue_.empty()) {
    queue_timer_.stop();
    return;
  }
  queue_timer_.start_at(std::min(deadline_of(*queue_.begin()->second), balancer_.next_trial()));
  tell_demand();
}

void Gate::tell_demand() {
  if (!std::exchange(demand_told_, true)) {
    on_demand_(rotation_->serial, last_visit_.value_or(Visit{}));
  }
}

bool Gate::backing_off(Instant now) const {
  return rotation_->backends.empty() && now < rotation_->refuse_until;
}

Instant Gate::deadline_of(const Ticket& ticket) const {
  const Duration hold = settings_.hold.timeout;
  return after(ticket.arrival_,
               settings_.scaled() ? hold : std::min(hold, settings_.timeouts.connect));
}

Ticket::Ticket(Gate& gate, Holder& holder, Instant arrival)
    : gate_(gate),
      holder_(holder),
      arrival_(arrival),
      admitted_(arrival),
      number_(gate.arrivals_++),
      wakes_at_arrival_(gate.rotation_->wakes),
      place_(gate.quotas_.requests),
      memory_(gate.quotas_.bytes) {}

Ticket::~Ticket() {
  let_go();
  if (counts_as_use_) {
    gate_.last_end_ = now();
  }
}

void Ticket::enter(size_t bytes) {
  let_go();
  bytes_ = bytes;
  gate_.enter(*this);
}

void Ticket::grow(size_t bytes) {
  if (held() && !memory_.take(bytes)) {
    refuse(Refusal::hold_full);
  }
}

void Ticket::reached_backend() {
  if (Balancer::mark_reachable(*backend_)) {
    if (std::exchange(gate_.warned_, false)) {
      gate_.log_.info("backend {} accepts connections again", backend_->address().text());
    }
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::missed_backend(std::string_view cause) {
  ++misses_;
  if (Balancer::mark_unreachable(*backend_, now()) && now() >= gate_.next_warning_) {
    gate_.next_warning_ = now() + 5s;  // An overloaded backend comes and goes all the time.
    gate_.warned_ = true;
    gate_.log_.warn("cannot connect to backend {}: {}", backend_->address().text(), cause);
  }
}

void Ticket::admit(Backend& backend, Instant time) {
  if (held() || misses_ > 0) {
    admitted_ = time;
  }
  let_go();
  backend_ = &backend;
  waited_for_wake_ = gate_.rotation_->wakes != wakes_at_arrival_;
  holder_.on_admitted(backend);
}

void Ticket::refuse(Refusal refusal) {
  let_go();
  admitted_ = now();
  counts_as_use_ = refusal != Refusal::wake_failed;
  holder_.on_refused(refusal, std::max<Duration>(1s, gate_.rotation_->refuse_until - admitted_));
}

void Ticket::time_out() {
  const config::Service& settings = gate_.settings_;
  const bool had_none = !settings.scaled() && settings.timeouts.connect <= settings.hold.timeout;
  refuse(had_none ? Refusal::no_backend : Refusal::hold_timeout);
}

void Ticket::let_go() {
  const bool queue_may_move = !gate_.queue_.empty();
  if (held()) {
    gate_.queue_.erase(number_);
    place_.give_back();
    memory_.give_back();
  }
  if (backend_ != nullptr) {
    gate_.balancer_.return_slot(*std::exchange(backend_, nullptr));
  }
  if (queue_may_move) {
    gate_.queue_timer_.start_soon();
  }
}

}  // namespace rouse::activator
