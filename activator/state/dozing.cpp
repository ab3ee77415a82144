#include "activator/state/dozing.h"

#include <algorithm>
#include <variant>

namespace rouse::activator::lifecycle {
namespace {

// Less than the life of a peer's cordon, which is all that keeps its requests out until it knows.
constexpr Duration longest_preparation = 10s;
// Requests do not wait longer for the store to hear of their resume.
constexpr Duration longest_storing = 1s;
// A former leader ends its steps within this, and the next one waits a little longer for that.
constexpr Duration former_leaders_time = 4s;
constexpr Duration next_leaders_wait = 5s;
constexpr Duration refusal_length = 1s;
constexpr Duration resume_retry = 10s;

class DozeStepper {
 public:
  DozeStepper(const Dozing& state, const DozeObserved& observed, Instant now)
      : state_(state), seen_(observed), now_(now) {}

  DozeStep operator()(Dozing::Preparing /*stage*/) const {
    if (!seen_.leading) {
      return go(Dozing::Unsure{}, DozeAction::follow);
    }
    if (!seen_.due) {
      return end(DozeAction::call_off);
    }
    if (seen_.cleared && !seen_.storing) {
      return go(Dozing::Pausing{}, DozeAction::pause);
    }
    return past(longest_preparation) ? end(DozeAction::postpone) : stay_for(longest_preparation);
  }

  DozeStep operator()(Dozing::Pausing /*stage*/) const {
    if (!seen_.leading) {
      return bow_out();
    }
    if (seen_.run == Run::done) {
      return go(Dozing::Paused{}, DozeAction::settle);
    }
    const bool overdue = seen_.run == Run::under_way && past(seen_.run_timeout);
    if (seen_.run == Run::open_ended || (overdue && !seen_.interruptible)) {
      // What a command has paused may not hear a stop.
      return seen_.repeatable
                 ? go(Dozing::Lost{}, DozeAction::abandon)
                 : go(Dozing::Announcing{.next = {.then_lost = true}}, DozeAction::undo);
    }
    if (seen_.run != Run::under_way || overdue) {
      return go(Dozing::Announcing{.next = {.may_fail = seen_.run == Run::refused}},
                DozeAction::undo);
    }
    return seen_.wanted && seen_.interruptible ? announce({}) : stay_for(seen_.run_timeout);
  }

  DozeStep operator()(Dozing::Paused stage) const {
    if (seen_.record != Record::complete) {
      return follow();
    }
    if (!seen_.wanted) {
      return {state_};
    }
    return now_ >= stage.retry_at ? go(Dozing::Waiting{}, DozeAction::wait)
                                  : DozeStep{state_, {}, stage.retry_at};
  }

  DozeStep operator()(Dozing::Waiting /*stage*/) const {
    if (seen_.record != Record::complete) {
      return follow();
    }
    if (seen_.granted) {
      return announce({.needs_room = true});
    }
    if (seen_.deserted) {
      return go(Dozing::Paused{}, DozeAction::withdraw);
    }
    return seen_.futile || past(seen_.ready_timeout)
               ? go(Dozing::Paused{.retry_at = now_ + refusal_length}, DozeAction::refuse)
               : stay_for(seen_.ready_timeout);
  }

  DozeStep operator()(Dozing::Announcing stage) const {
    if (!seen_.leading) {
      return go(Dozing::Unsure{}, DozeAction::follow);
    }
    if (stage.needs_room && seen_.crowded_out) {
      return go(Dozing::Waiting{}, DozeAction::retract);
    }
    if (seen_.storing && !past(seen_.store_timeout)) {
      return stay_for(seen_.store_timeout);
    }
    Dozing resuming = state_;
    resuming.stage = stage.next;
    return {resuming, DozeAction::resume};
  }

  DozeStep operator()(Dozing::Resuming stage) const {
    if (!seen_.leading) {
      return bow_out();
    }
    if (seen_.run == Run::under_way) {
      return past(seen_.run_timeout) ? go(Dozing::Lost{}, DozeAction::lose)
                                     : stay_for(seen_.run_timeout);
    }
    if (seen_.run != Run::done && !stage.may_fail) {
      return go(Dozing::Lost{}, DozeAction::lose);
    }
    if (stage.then_lost) {
      return go(Dozing::Lost{}, DozeAction::write_off);
    }
    // A leader that found the record complete would stop the replicas without a busy check.
    return seen_.storing && !past(longest_storing) ? stay_for(longest_storing)
                                                   : end(DozeAction::succeed);
  }

  DozeStep operator()(Dozing::Unsure /*stage*/) const {
    if (seen_.record != Record::incomplete) {
      return follow();
    }
    if (!seen_.leading) {
      return {state_};
    }
    const Instant deadline = std::max(state_.since, seen_.role_since) + next_leaders_wait;
    return seen_.cleared || now_ >= deadline ? announce({.next = {.may_fail = !seen_.repeatable}})
                                             : DozeStep{state_, {}, deadline};
  }

  DozeStep operator()(Dozing::Lost /*stage*/) const {
    if (!seen_.leading) {
      return go(Dozing::Unsure{}, DozeAction::follow);
    }
    if (seen_.stoppable) {
      return {state_};
    }
    return past(resume_retry) ? announce({}) : stay_for(resume_retry);
  }

 private:
  using Record = DozeObserved::Record;
  using Run = DozeObserved::Run;

  [[nodiscard]] bool past(Duration span) const { return now_ >= after(state_.since, span); }
  [[nodiscard]] DozeStep stay_for(Duration span) const {
    return {state_, {}, after(state_.since, span)};
  }
  [[nodiscard]] DozeStep go(Dozing::Stage stage, DozeAction action) const {
    const bool found_busy = state_.found_busy && !std::holds_alternative<Dozing::Paused>(stage);
    return {Dozing{.stage = stage, .since = now_, .awake = state_.awake, .found_busy = found_busy},
            action};
  }
  [[nodiscard]] DozeStep announce(Dozing::Announcing stage) const {
    return go(stage, DozeAction::announce);
  }
  [[nodiscard]] DozeStep end(DozeAction action) const { return {state_.awake, action}; }

  [[nodiscard]] DozeStep follow() const {
    if (seen_.record == Record::none) {
      return end(DozeAction::follow);
    }
    return seen_.record == Record::complete ? go(Dozing::Paused{}, DozeAction::follow)
                                            : go(Dozing::Unsure{}, DozeAction::follow);
  }

  // A step that is cut short may still take effect, so it gets a moment to end.
  [[nodiscard]] DozeStep bow_out() const {
    const Instant deadline = after(seen_.role_since, former_leaders_time);
    return seen_.run != Run::under_way || now_ >= deadline
               ? go(Dozing::Unsure{}, DozeAction::follow)
               : DozeStep{state_, {}, deadline};
  }

  const Dozing& state_;
  const DozeObserved& seen_;
  Instant now_;
};

}  // namespace

DozeStep step_doze(const Dozing& state, const DozeObserved& observed, Instant now) {
  if (!observed.survivors) {
    // Nothing has been paused yet, so it is an awake workload that has lost its replicas.
    const bool awake = std::holds_alternative<Dozing::Preparing>(state.stage);
    return {awake ? State(state.awake) : State(Unknown{}), DozeAction::forget};
  }
  return std::visit(DozeStepper(state, observed, now), state.stage);
}

}  // namespace rouse::activator::lifecycle
