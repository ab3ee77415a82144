#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "base/time/time.h"

// The states of a workload, as a pure function. docs/internals/architecture.md has the diagram.
namespace rouse::activator::lifecycle {

inline constexpr Duration failing_shown_for = 5min;

// What has gone wrong in a row.
struct Streak {
  unsigned failed_wakes = 0;
  unsigned short_lives = 0;  // Replicas that died as soon as they were ready.
};

// One wake, from its cause until a replica is ready or it has failed.
struct Attempt {
  enum class Kind : uint8_t {
    wake,
    replacement,  // The last replica has died.
    found,        // Of a backend that rouse did not start, and so must not stop.
  };

  Kind kind = Kind::wake;
  Instant began;
  Instant timed_from;  // `ready.timeout` bounds the wait for a start, and then the start itself.
  unsigned resizes = 0;
  Instant next_resize;
  Streak streak;
};

struct Unknown {};
struct Asleep {};

// It waits for its needs, for room in its pool, or to ask for its size again.
struct Queued {
  Attempt attempt;
};

struct Starting {
  Attempt attempt;
  uint64_t exits = 0;               // As observed when it began.
  bool behind_predecessor = false;  // Nothing can start until the last replica has gone.
};

// It has replicas, whoever asked for them, and no wake is under way.
struct Awake {
  std::optional<Instant> ready_at;  // Unset until one has been ready.
  std::optional<Instant> found_at;  // Set for as long as a backend that rouse found is not ready.
  uint64_t exits = 0;
  unsigned short_lives = 0;
};

// No replica gets a new request, and all are stopped once they are idle.
struct Draining {
  Awake awake;
};

// Its replicas keep their state, and get no request, probe or busy check. dozing.h has the steps.
struct Dozing {
  // Nothing is paused until the last busy check has been answered, and every peer knows.
  struct Preparing {};
  struct Pausing {};
  struct Paused {
    Instant retry_at;  // Requests are refused until then, since a resume could not begin.
  };
  // A resume waits for its needs, for room in its pool, or for the leader.
  struct Waiting {};
  struct Resuming {
    bool may_fail = false;   // They may never have been paused, and then serve on if this fails.
    bool then_lost = false;  // Their pause has no known end, so this only lets them hear a stop.
  };
  // The store hears of a resume before it is sent. After a crash, a record that was still complete
  // would pass off resumed replicas as paused.
  struct Announcing {
    Resuming next;
    bool needs_room = false;  // They are known to be paused, so the resume can still be put off.
  };
  // Another rouse is pausing or resuming them, or was cut short at it.
  struct Unsure {};
  // The resume has failed, or the pause has no known end, so they are stopped. If they must not be,
  // they are resumed again and again.
  struct Lost {};
  using Stage =
      std::variant<Preparing, Pausing, Paused, Waiting, Announcing, Resuming, Unsure, Lost>;

  Stage stage;
  Instant since;  // Of the stage. Resuming counts from its Announcing.
  Awake awake;    // What it goes back to.
  // It read as busy when a peer's unfinished doze turned up, so it may never have been paused. This
  // lasts from Unsure through every failed resume.
  bool found_busy = false;
};

struct Stopping {
  std::optional<Awake> awake;  // What it goes back to if its size cannot be changed.
};

// A wake has failed. Requests are refused until `retry_at`.
struct Backoff {
  Instant failed_at;
  Instant retry_at;
  Streak streak;
  bool found = false;  // As Attempt::Kind::found.
};

using State =
    std::variant<Unknown, Asleep, Queued, Starting, Awake, Draining, Dozing, Stopping, Backoff>;

enum class Demand : uint8_t {
  none,
  standing,  // A setting wants it up, and nobody waits.
  urgent,
};

enum class DrainPhase : uint8_t { none, some_cordoned, all_cordoned, stopping_all };

struct Observed {
  // Of the ScaleTarget.
  std::optional<unsigned> size;
  bool resizing = false;
  bool has_replicas = false;
  bool has_stopping = false;
  bool failure = false;
  uint64_t exits = 0;
  Duration exit_lag{};
  bool owned = false;
  bool sized_by_peer = false;

  bool ready = false;
  DrainPhase drain = DrainPhase::none;
  Demand demand = Demand::none;
  bool barred = false;   // Nothing may start: its settings are outdated, or it is ending.
  bool futile = false;   // The wake that is under way cannot succeed, whatever the target does.
  unsigned granted = 0;  // The size that a queued wake may ask for now.
  Instant last_start;    // When rouse last asked for a size from 0.
  Duration ready_timeout{};
};

struct Begin {
  bool ours = true;  // Otherwise it only waits for a start that someone else has asked for.
};
struct Resize {
  unsigned to = 0;  // From 0.
};
struct Succeed {
  Attempt attempt;
};
struct Fail {
  enum class Why : uint8_t { failure, futile, not_started, not_ready };

  Why why = Why::failure;
  Attempt attempt;
};
struct Drop {};  // The wake ends without a result.

using Action = std::variant<std::monostate, Begin, Resize, Succeed, Fail, Drop>;

struct Step {
  State state;
  Action action;
  Instant again_at = end_of_time;  // Even if nothing has changed by then.
};

// Takes at most one transition. After one, observe afresh and step again.
Step step(const State& state, const Observed& observed, Instant now);
// Calls off a wake that is under way.
Step cancel(const State& state, const Observed& observed);
// Ends a back-off early, since what made the wake fail may have been mended.
State forgive(State state);

// Whether a queued wake must wait before it asks for a size.
bool paused(const Attempt& attempt, Demand demand, Instant now);
// Null unless a wake is under way.
const Attempt* attempt_of(const State& state);
// Null unless it is Awake or Draining.
const Awake* awake_of(const State& state);
// Whether it is dozing, and at one of those stages.
template <typename... Stages>
bool dozing_at(const State& state) {
  const auto* dozing = std::get_if<Dozing>(&state);
  return dozing != nullptr && (std::holds_alternative<Stages>(dozing->stage) || ...);
}
// Whether nothing has been ready since the size was last 0.
bool cold(const State& state);
// Whether it has a backend that rouse did not start, and that has never been ready.
bool found_unready(const State& state);

}  // namespace rouse::activator::lifecycle
