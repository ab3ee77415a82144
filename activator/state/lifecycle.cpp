#include "activator/state/lifecycle.h"

#include <algorithm>

namespace rouse::activator::lifecycle {
namespace {

// So that a backend which dies as soon as it is ready does not spin.
constexpr Duration restart_interval = 1s;
constexpr unsigned most_short_lives = 3;
// Most backends that are found running pass their probe at once, which is no wake.
constexpr Duration found_grace = 1s;

Duration doubled(Duration first, unsigned times, Duration longest) {
  return std::min(first * (1 << std::min(times, 16U)), longest);
}

class Stepper {
 public:
  Stepper(const Observed& observed, Instant now) : seen_(observed), now_(now) {}

  Step operator()(const Unknown& state) const {
    if (!seen_.size) {
      return wanted() ? begin({}) : Step{state};
    }
    if (up() && seen_.owned && !seen_.ready) {
      return {Awake{.found_at = now_, .exits = seen_.exits}};
    }
    return {settled()};
  }

  Step operator()(const Asleep& /*state*/) const { return while_down(); }

  Step operator()(const Stopping& state) const {
    if (!state.awake || !up()) {
      return while_down();
    }
    return seen_.drain == DrainPhase::stopping_all ? Step{state} : Step{*state.awake};
  }

  Step operator()(Queued state) const {
    Attempt& attempt = state.attempt;
    if (const auto end = end_of(attempt)) {
      return *end;
    }
    if (up()) {
      return join_start(attempt);
    }
    // A failure from before this wake is cleared by asking.
    if (seen_.failure && (attempt.resizes > 0 || !seen_.size)) {
      return fail(Fail::Why::failure, attempt);
    }
    const bool pauses = paused(attempt, seen_.demand, now_);
    if (at_zero() && seen_.granted > 0 && !pauses) {
      attempt.timed_from = attempt.resizes == 0 ? now_ : attempt.timed_from;
      attempt.next_resize = now_ + doubled(100ms, attempt.resizes++, 1s);
      return {starting(attempt), Resize{seen_.granted}};
    }
    const Instant deadline = after(attempt.timed_from, seen_.ready_timeout);
    if (now_ >= deadline) {
      const bool held_back = at_zero() && attempt.resizes == 0;
      return fail(held_back ? Fail::Why::not_started : Fail::Why::not_ready, attempt);
    }
    return {state, {}, pauses ? std::min(attempt.next_resize, deadline) : deadline};
  }

  Step operator()(Starting state) const {
    if (const auto end = end_of(state.attempt)) {
      return *end;
    }
    const bool undone = at_zero() && (!seen_.failure || state.attempt.resizes == 0);
    if (undone) {
      return {Queued{state.attempt}};
    }
    if (seen_.failure) {
      return fail(Fail::Why::failure, state.attempt);
    }
    if (state.behind_predecessor && (!seen_.has_stopping || seen_.has_replicas)) {
      state.behind_predecessor = false;
      state.attempt.timed_from = now_;
    }
    const Instant deadline = after(state.attempt.timed_from, seen_.ready_timeout);
    return now_ >= deadline ? fail(Fail::Why::not_ready, state.attempt) : Step{state, {}, deadline};
  }

  Step operator()(Awake state) const {
    if (seen_.ready) {
      state = {.ready_at = state.ready_at.value_or(now_),
               .exits = seen_.exits,
               .short_lives = state.short_lives};
    }
    if (seen_.drain >= DrainPhase::all_cordoned) {
      return {Draining{state}};
    }
    if (at_zero() && seen_.failure && seen_.owned && state.ready_at && !seen_.barred) {
      return cordoned() ? Step{state} : replace_dead(state);
    }
    if (!seen_.size || at_zero()) {
      return {settled()};
    }
    return seen_.ready || !may_wake() ? Step{state} : while_unready(state);
  }

  Step operator()(Draining state) const {
    if (seen_.ready) {
      state.awake.ready_at = state.awake.ready_at.value_or(now_);
      state.awake.found_at.reset();
    }
    if (!up()) {
      return {settled()};
    }
    if (seen_.drain == DrainPhase::stopping_all) {
      return {Stopping{state.awake}};
    }
    return seen_.drain == DrainPhase::all_cordoned ? Step{state} : Step{state.awake};
  }

  // step_doze() leads out of it.
  Step operator()(const Dozing& state) const { return {state}; }

  Step operator()(Backoff state) const {
    if (seen_.ready) {
      return {awake(state.streak)};
    }
    state.found = state.found && up();
    if (wanted() && now_ >= state.retry_at) {
      return begin({.kind = state.found ? Attempt::Kind::found : Attempt::Kind::wake,
                    .streak = state.streak});
    }
    const Instant forgotten_at = state.failed_at + failing_shown_for;
    if (now_ < forgotten_at) {
      return {state, {}, wanted() ? state.retry_at : forgotten_at};
    }
    return up() ? Step{state} : Step{settled()};
  }

  [[nodiscard]] Step drop(const Attempt& attempt) const {
    if (up() && attempt.kind == Attempt::Kind::found) {
      return {Awake{.found_at = end_of_time, .exits = seen_.exits}, Drop{}};
    }
    return {settled(), Drop{}};
  }

 private:
  [[nodiscard]] bool up() const { return seen_.size > 0U; }
  [[nodiscard]] bool at_zero() const { return seen_.size == 0U && !seen_.resizing; }
  [[nodiscard]] bool cordoned() const { return seen_.drain != DrainPhase::none; }
  // A shrink ends when its victims have gone. A wake before that could reprieve one of them.
  [[nodiscard]] bool may_wake() const { return !seen_.barred && !cordoned(); }
  [[nodiscard]] bool wanted() const {
    return seen_.demand != Demand::none && !seen_.ready && may_wake();
  }

  // The state that the target is in if nothing is known of its past.
  [[nodiscard]] State settled() const {
    if (!seen_.size) {
      return Unknown{};
    }
    if (seen_.drain == DrainPhase::stopping_all) {
      return Stopping{};
    }
    if (up()) {
      return awake({});
    }
    return seen_.has_stopping || seen_.has_replicas ? State(Stopping{}) : Asleep{};
  }

  [[nodiscard]] Awake awake(const Streak& streak) const {
    return {.ready_at = seen_.ready ? std::optional(now_) : std::nullopt,
            .exits = seen_.exits,
            .short_lives = streak.short_lives};
  }

  [[nodiscard]] Starting starting(const Attempt& attempt) const {
    return {.attempt = attempt, .exits = seen_.exits, .behind_predecessor = seen_.has_stopping};
  }

  [[nodiscard]] Step while_down() const {
    return seen_.size == 0U && wanted() ? begin({}) : Step{settled()};
  }

  [[nodiscard]] Step while_unready(const Awake& state) const {
    // What is left after a death may be starting, which must not take longer than a wake may.
    if (state.exits != seen_.exits) {
      return begin({.kind = Attempt::Kind::replacement});
    }
    // No platform watches over such a backend, so only a wake would tell that it is broken.
    if (state.found_at) {
      const Instant due = after(*state.found_at, found_grace);
      return wanted() || now_ >= due ? begin({.kind = Attempt::Kind::found}, false)
                                     : Step{state, {}, due};
    }
    return !state.ready_at && seen_.sized_by_peer && wanted() ? begin({}, false) : Step{state};
  }

  // One that keeps dying as soon as it is ready has not really started.
  [[nodiscard]] Step replace_dead(const Awake& state) const {
    const bool short_life = now_ - seen_.exit_lag - *state.ready_at < restart_interval;
    const Streak streak{.short_lives = short_life ? state.short_lives + 1 : 0};
    return streak.short_lives >= most_short_lives
               ? fail(Fail::Why::failure, {.began = now_, .streak = streak})
               : begin({.kind = Attempt::Kind::replacement, .streak = streak});
  }

  [[nodiscard]] Step begin(Attempt attempt, bool ours = true) const {
    attempt.began = now_;
    attempt.timed_from = now_;
    attempt.next_resize = seen_.last_start + restart_interval;
    return {up() ? State(starting(attempt)) : Queued{attempt}, Begin{ours}};
  }

  // A queued wake finds a size above 0.
  [[nodiscard]] Step join_start(Attempt attempt) const {
    if (attempt.resizes > 0) {
      return {starting(attempt)};
    }
    if (seen_.owned) {
      attempt.kind = Attempt::Kind::found;
    } else if (!seen_.sized_by_peer && attempt.streak.failed_wakes == 0) {
      return drop(attempt);  // Whoever has scaled it may know better how long it takes.
    }
    attempt.timed_from = now_;
    return {starting(attempt)};
  }

  // The ends that Queued and Starting have in common.
  [[nodiscard]] std::optional<Step> end_of(const Attempt& attempt) const {
    if (seen_.ready) {
      return Step{awake(attempt.streak), Succeed{attempt}};
    }
    if (seen_.barred) {
      return drop(attempt);
    }
    return seen_.futile ? std::optional(fail(Fail::Why::futile, attempt)) : std::nullopt;
  }

  [[nodiscard]] Step fail(Fail::Why why, const Attempt& attempt) const {
    Streak streak = attempt.streak;
    const Instant retry_at = now_ + doubled(1s, streak.failed_wakes++, 1min);
    return {Backoff{.failed_at = now_,
                    .retry_at = retry_at,
                    .streak = streak,
                    .found = attempt.kind == Attempt::Kind::found},
            Fail{why, attempt}};
  }

  const Observed& seen_;
  Instant now_;
};

}  // namespace

Step step(const State& state, const Observed& observed, Instant now) {
  return std::visit(Stepper(observed, now), state);
}

Step cancel(const State& state, const Observed& observed) {
  const Attempt* attempt = attempt_of(state);
  return attempt != nullptr ? Stepper(observed, attempt->began).drop(*attempt) : Step{state};
}

State forgive(State state) {
  if (auto* backoff = std::get_if<Backoff>(&state)) {
    backoff->retry_at = {};
    backoff->streak = {};
  }
  return state;
}

bool paused(const Attempt& attempt, Demand demand, Instant now) {
  const bool hurried = attempt.resizes == 0 && demand == Demand::urgent;
  return now < attempt.next_resize && !hurried;
}

const Attempt* attempt_of(const State& state) {
  if (const auto* queued = std::get_if<Queued>(&state)) {
    return &queued->attempt;
  }
  const auto* starting = std::get_if<Starting>(&state);
  return starting != nullptr ? &starting->attempt : nullptr;
}

const Awake* awake_of(const State& state) {
  const auto* draining = std::get_if<Draining>(&state);
  return draining != nullptr ? &draining->awake : std::get_if<Awake>(&state);
}

bool cold(const State& state) {
  const Awake* awake = awake_of(state);
  return awake != nullptr ? !awake->ready_at : !std::holds_alternative<Dozing>(state);
}

bool found_unready(const State& state) {
  if (const Attempt* attempt = attempt_of(state)) {
    return attempt->kind == Attempt::Kind::found;
  }
  if (const auto* backoff = std::get_if<Backoff>(&state)) {
    return backoff->found;
  }
  const auto* awake = std::get_if<Awake>(&state);
  return awake != nullptr && awake->found_at;
}

}  // namespace rouse::activator::lifecycle
