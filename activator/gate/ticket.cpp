#include "activator/gate/ticket.h"

#include <algorithm>
#include <utility>

namespace rouse::activator {

Ticket::Ticket(Gate& gate, Holder& holder, Instant arrival, Kind kind)
    : gate_(gate),
      holder_(holder),
      arrival_(arrival),
      admitted_(arrival),
      number_(kind == Kind::quiet ? gate.quiet_arrivals_++ : gate.arrivals_++),
      wakes_at_arrival_(gate.rotation_->wakes),
      place_(gate.commons_.held_requests),
      memory_(gate.commons_.held_bytes),
      connection_(gate.commons_.held_connections),
      quiet_(kind == Kind::quiet) {}

Ticket::~Ticket() {
  if (quiet_) {
    let_go(now());
  } else {
    end(now());
  }
}

void Ticket::enter(size_t bytes, bool keeps_connection) {
  if (backend_ != nullptr) {
    let_go(now());
  }
  bytes_ = bytes;
  keeps_connection_ = keeps_connection;
  if (quiet_) {
    gate_.enter_quietly(*this);
  } else {
    gate_.enter(*this);
  }
}

void Ticket::grow(size_t bytes) {
  if (held() && !memory_.take(bytes)) {
    refuse(Refusal::hold_full);
  }
}

void Ticket::reached_backend() {
  gate_.shortage_.reset();
  if (slot_ && slot_->trial) {
    gate_.commons_.slots.mark_reachable(*slot_, now());
  }
  if (Balancer::mark_reachable(*backend_)) {
    if (std::exchange(gate_.warned_, false)) {
      gate_.log_.info("backend {} accepts connections again", backend_->address().text());
    }
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::missed_backend(std::string_view cause) {
  met_shortage_ = false;
  gate_.shortage_.reset();
  if (rest_backend() && gate_.warnings_.allows(now())) {
    gate_.warned_ = true;
    gate_.log_.warn("cannot connect to backend {}: {}", backend_->address().text(), cause);
  }
}

// The backend is rested all the same, since that is what paces the next attempts.
void Ticket::lacked_resources(std::string_view cause) {
  met_shortage_ = true;
  if (!gate_.shortage_) {
    gate_.shortage_ = {.since = now(), .cause = std::string(cause)};
  }
  if (rest_backend() && gate_.warnings_.allows(now())) {
    gate_.log_.warn("requests have to wait, since rouse cannot open a connection: {}", cause);
  }
}

// Tells whether that is news.
bool Ticket::rest_backend() {
  ++misses_;
  if (quiet_) {
    return false;
  }
  if (slot_) {
    gate_.commons_.slots.mark_unreachable(*slot_, now());
  }
  return Balancer::mark_unreachable(*backend_, now());
}

void Ticket::fall_quiet() {
  Backend& backend = *backend_;
  Balancer::add_quiet(backend);  // It may have nothing else to keep it.
  end(now());
  quiet_ = true;
  attach_quietly(backend);
  gate_.balancer_.remove_quiet(backend);
  // By mail, since a slot can be granted on a backend whose rotation is still on its way here.
  if (gate_.balancer_.has_left(backend)) {
    gate_.worker_.post([&gate = gate_] { gate.dismiss_quiet(); });
  }
}

void Ticket::note_use() {
  gate_.last_end_ = now();
  Balancer::note_use(*backend_, *gate_.last_end_);
}

void Ticket::admit(Backend& backend, Instant time) {
  if (held() || misses_ > 0) {
    admitted_ = time;
    let_go(time);
  }
  backend_ = &backend;
  waited_for_wake_ = gate_.rotation_->wakes != wakes_at_arrival_;
  // Without a limit a whole backlog is in flight at once, which more backends could not help.
  if (slot_ || !waited_for_wake_) {
    count_as_load(time, end_of_time);
  }
  holder_.on_admitted(backend);
}

void Ticket::admit(Slots::Slot slot, Instant time) {
  slot_ = slot;
  admit(gate_.balancer_.take_slot_on(slot.backend->identity()), time);
}

void Ticket::attach_quietly(Backend& backend) {
  backend_ = &backend;
  Balancer::add_quiet(backend);
  quiet_key_ = gate_.next_quiet_key_++;
  gate_.quiet_.emplace(quiet_key_, this);
}

void Ticket::wait_for_slot(Instant time) {
  if (!std::exchange(waits_for_slot_, true)) {
    gate_.commons_.slots.wait(place_in_line(), time);
  }
}

void Ticket::refuse(Refusal refusal) {
  const Instant time = now();
  admitted_ = quiet_ ? admitted_ : time;
  let_go(time);
  counts_as_use_ = refusal != Refusal::wake_failed;
  holder_.on_refused(refusal, std::max<Duration>(1s, gate_.rotation_->refuse_until - time));
}

void Ticket::time_out() {
  if (gate_.shortage_) {
    refuse(Refusal::overloaded);
    return;
  }
  const config::Service& settings = gate_.settings();
  const bool had_none =
      !gate_.rotation_->scaled && settings.timeouts.connect <= settings.hold.timeout;
  refuse(had_none ? Refusal::no_backend : Refusal::hold_timeout);
}

void Ticket::end(Instant time) {
  if (backend_ != nullptr && gate_.rotation_->signal) {
    gate_.meter_.note_response(time, time - admitted_);
  }
  let_go(time);
  if (counts_as_use_) {
    gate_.last_end_ = time;
  }
}

void Ticket::let_go(Instant time) {
  if (quiet_ && backend_ != nullptr) {
    gate_.quiet_.erase(quiet_key_);
    gate_.balancer_.remove_quiet(*std::exchange(backend_, nullptr));
    return;
  }
  const bool queue_may_move = !gate_.queue_.empty();
  if (counted_until_) {
    gate_.meter_.end(time, *std::exchange(counted_until_, std::nullopt));
  }
  if (held()) {
    gate_.queue_.erase(number_);
    place_.give_back();
    memory_.give_back();
    connection_.give_back();
  }
  if (std::exchange(waits_for_slot_, false)) {
    gate_.commons_.slots.leave(place_in_line());
  }
  if (backend_ != nullptr) {
    gate_.balancer_.return_slot(*std::exchange(backend_, nullptr), time);
    if (slot_) {
      gate_.commons_.slots.give_back(*std::exchange(slot_, std::nullopt), time);
    }
  }
  if (queue_may_move) {
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::count_as_load(Instant time, Instant until) {
  if (gate_.rotation_->signal) {
    counted_until_ = until;
    gate_.meter_.begin(time, until);
  }
}

Slots::Place Ticket::place_in_line() const {
  return {.arrival = arrival_, .number = number_, .recipient = &gate_};
}

}  // namespace rouse::activator
