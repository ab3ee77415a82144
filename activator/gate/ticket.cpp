#include "activator/gate/ticket.h"

#include <algorithm>
#include <utility>

namespace rouse::activator {
namespace {

// With fewer requests in flight than this, a backend that drops a connection is broken, not full.
constexpr size_t smallest_crowd = 8;

}  // namespace

Ticket::Ticket(Gate& gate, Holder& holder, Instant arrival, Kind kind)
    : gate_(gate),
      holder_(holder),
      arrival_(arrival),
      admitted_(arrival),
      number_(kind == Kind::quiet ? gate.quiet_arrivals_++ : gate.arrivals_++),
      place_(gate.shared_state_.held_requests),
      memory_(gate.shared_state_.held_bytes),
      connection_(gate.shared_state_.held_connections),
      wakes_at_arrival_(static_cast<uint16_t>(gate.snapshot_->wakes)),
      kind_(kind) {
  if (!quiet() && !of_member()) {
    gate.traffic().begin(*this, arrival);
  }
}

Ticket::~Ticket() {
  if (quiet()) {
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
  if (quiet()) {
    gate_.enter_quietly(*this);
  } else {
    gate_.enter(*this);
  }
}

void Ticket::grow(size_t bytes) {
  if (held() && !memory_.take(bytes)) {
    lacked_room_ = Room::memory;
    refuse(Refusal::hold_full);
  }
}

bool Ticket::take_room(bool needs_connection) {
  const auto take = [this](Room room, Quota::Share& share, size_t amount) {
    lacked_room_ = room;
    return share.take(amount);
  };
  return take(Room::place, place_, 1) && take(Room::memory, memory_, bytes_) &&
         (!needs_connection || take(Room::connection, connection_, 1));
}

void Ticket::reached_backend() {
  gate_.outage_.reset();
  if (slot_ && slot_->trial) {
    gate_.shared_state_.slots.update_health(
        *slot_, now(), [](Backend& backend) { backend.health().mark_reachable(); });
  }
  if (backend_->health().mark_reachable()) {
    if (std::exchange(gate_.warned_, false)) {
      gate_.log_.info("backend {} accepts connections again", backend_->address().text());
    }
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::missed_backend(std::string_view cause) {
  note_outage("");
  if (rest_backend() && gate_.warnings_.allows(now())) {
    gate_.warned_ = true;
    gate_.log_.warn("cannot connect to backend {}: {}", backend_->address().text(), cause);
  }
}

// The backend is rested all the same, since that is what paces the next attempts.
void Ticket::lacked_resources(std::string_view cause) {
  note_outage(cause);
  if (rest_backend() && gate_.warnings_.allows(now())) {
    gate_.log_.warn("requests have to wait, since rouse cannot open a connection: {}", cause);
  }
}

void Ticket::dropped_by_backend(std::string_view cause) {
  backend_->health().mark_suspect(now());
  if (backend_is_crowded()) {
    mark_overloaded();
  } else {
    missed_backend(cause);
  }
}

void Ticket::answered_by_backend() {
  answered_ = true;
  if (slot_ && slot_->trial) {
    gate_.shared_state_.slots.update_health(
        *slot_, now(), [](Backend& backend) { backend.health().mark_answering(); });
  }
  if (backend_->health().mark_answering() && !gate_.queue_.empty()) {
    gate_.queue_timer_.start_soon();
  }
}

// The request itself may have caused it, and must not be able to throttle all others. So this is
// taken for an overload only where one is likely: as a backlog is released.
bool Ticket::unanswered_by_backend(std::string_view cause) {
  const bool crowded = backend_is_crowded();
  if (crowded) {
    backend_->health().mark_suspect(now());
  }
  if (crowded && waited_for_wake_) {
    mark_overloaded();
  }
  return failed_by_backend(cause) || crowded;
}

bool Ticket::failed_by_backend(std::string_view cause) {
  const bool has_others = gate_.balancer_.size() > (gate_.balancer_.has_left(*backend_) ? 0U : 1U);
  if (quiet()) {
    return ++misses_ < gate_.balancer_.size();
  }
  if (has_others) {
    if (!backend_->health().failing() && gate_.warnings_.allows(now())) {
      gate_.log_.warn("backend {} is set aside, since it failed a request: {}",
                      backend_->address().text(), cause);
    }
    update_health([this](Backend& backend) { backend.health().mark_failing(now()); });
  }
  return has_others;
}

// A service with a limit chooses by a balancer that all workers share.
void Ticket::update_health(const std::function<void(Backend&)>& change) {
  change(*backend_);
  if (slot_) {
    gate_.shared_state_.slots.update_health(*slot_, now(), change);
  }
}

void Ticket::note_outage(std::string_view shortage) {
  met_shortage_ = !shortage.empty();
  if (!gate_.outage_ || gate_.in_shortage() != met_shortage_) {
    // A connect that timed out has been failing since it began.
    gate_.outage_ = {.since = met_shortage_ ? now() : admitted_, .shortage = std::string(shortage)};
  }
}

// Tells whether that is news.
bool Ticket::rest_backend() {
  ++misses_;
  const bool news = !quiet() && backend_->health().reachable();
  if (!quiet()) {
    update_health([this](Backend& backend) { backend.health().mark_unreachable(now()); });
  }
  return news;
}

bool Ticket::backend_is_crowded() const {
  return !quiet() && backend_->in_flight() > smallest_crowd;
}

void Ticket::mark_overloaded() {
  update_health([this](Backend& backend) {
    backend.health().mark_overloaded(backend.in_flight() - 1, now());
  });
  if (gate_.warnings_.allows(now())) {
    gate_.log_.warn(
        "backend {} drops connections under load, so requests wait for their turn; scale.limit "
        "would prevent that",
        backend_->address().text());
  }
}

void Ticket::fall_quiet() {
  Backend& backend = *backend_;
  Balancer::add_quiet(backend);  // It may have nothing else to keep it.
  end(now());
  kind_ = Kind::quiet;
  fell_quiet_ = true;
  attach_quietly(backend);
  gate_.balancer_.remove_quiet(backend);
  // By mail, since a slot can be granted on a backend whose snapshot is still on its way here.
  if (gate_.balancer_.has_left(backend)) {
    gate_.worker_.post([&gate = gate_] { gate.dismiss_quiet(); });
  }
}

bool Ticket::parked() const {
  return fell_quiet_ && gate_.snapshot_->freezing && gate_.balancer_.has_left(*backend_);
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
  gate_.members_in_flight_ += kind_ == Kind::member ? 1U : 0U;
  pacer_stamp_ = gate_.pacer_.begin_request(time);
  waited_for_wake_ = static_cast<uint16_t>(gate_.snapshot_->wakes) != wakes_at_arrival_;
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
    gate_.shared_state_.slots.wait(place_in_line(), time, preference_);
  }
}

void Ticket::stop_waiting_for_slot() {
  if (std::exchange(waits_for_slot_, false)) {
    gate_.shared_state_.slots.leave(place_in_line());
  }
}

void Ticket::refuse(Refusal refusal) {
  const Instant time = now();
  admitted_ = quiet() ? admitted_ : time;
  let_go(time);
  counts_as_use_ = refusal != Refusal::wake_failed;
  holder_.on_refused(refusal, std::max<Duration>(1s, gate_.snapshot_->refuse_until - time));
}

void Ticket::time_out() {
  if (gate_.in_shortage()) {
    refuse(Refusal::overloaded);
  } else {
    refuse(gate_.connect_deadline_of(*this) <= now() ? Refusal::no_backend : Refusal::hold_timeout);
  }
}

void Ticket::free_slot() {
  if (pacer_stamp_) {
    const Instant time = now();
    if (gate_.snapshot_->signal) {
      gate_.meter_.note_response(time, time - admitted_);
    }
    stop_occupying(time);
  }
}

void Ticket::stop_occupying(Instant time) {
  if (counted_until_ != Instant{}) {
    gate_.meter_.end(time, std::exchange(counted_until_, {}));
  }
  if (!pacer_stamp_) {
    return;
  }
  gate_.pacer_.end_request(*std::exchange(pacer_stamp_, std::nullopt), time);
  if (slot_) {
    gate_.shared_state_.slots.give_back(*std::exchange(slot_, std::nullopt), time);
  }
  if (!gate_.queue_.empty()) {
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::end(Instant time) {
  free_slot();
  let_go(time);
  if (earlier != nullptr) {
    gate_.traffic_->end(*this, time);
  }
  if (counts_as_use_ && !of_member()) {
    gate_.last_end_ = time;
  }
}

void Ticket::let_go(Instant time) {
  if (quiet() && backend_ != nullptr) {
    gate_.quiet_.erase(quiet_key_);
    gate_.balancer_.remove_quiet(*std::exchange(backend_, nullptr));
    return;
  }
  const bool queue_may_move = gate_.holds_any();
  stop_occupying(time);
  if (held()) {
    gate_.queue_.erase(number_);
    gate_.barred_.erase(number_);
    gate_.members_held_ -= kind_ == Kind::member ? 1U : 0U;
    place_.give_back();
    memory_.give_back();
    connection_.give_back();
  }
  stop_waiting_for_slot();
  if (backend_ != nullptr) {
    if (!answered_ && !met_shortage_ && gate_.troubles_.allows(time)) {
      gate_.on_trouble_(backend_->identity().id);
    }
    gate_.members_in_flight_ -= kind_ == Kind::member ? 1U : 0U;
    gate_.balancer_.return_slot(*std::exchange(backend_, nullptr), time);
  }
  if (queue_may_move) {
    gate_.queue_timer_.start_soon();
  }
}

void Ticket::count_as_load(Instant time, Instant until) {
  if (gate_.snapshot_->signal) {
    counted_until_ = until;
    gate_.meter_.begin(time, until);
  }
}

// A backlog is not demand: a held request counts for as long as serving it would have taken.
void Ticket::count_as_held_load(Instant time) {
  stop_occupying(time);
  count_as_load(time, after(arrival_, gate_.shared_state_.mean_response_time));
}

Slots::Place Ticket::place_in_line() const {
  return {.arrival = arrival_, .number = number_, .recipient = &gate_};
}

}  // namespace rouse::activator
