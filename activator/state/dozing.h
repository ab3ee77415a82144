#pragma once

#include <cstdint>

#include "activator/state/lifecycle.h"

// The stages of Dozing, as a pure function. docs/internals/architecture.md has the diagram.
namespace rouse::activator::lifecycle {

struct DozeObserved {
  // What the store says, which for a peer is all that there is to know.
  enum class Record : uint8_t { none, incomplete, complete };
  // Of the latest pause or resume.
  enum class Run : uint8_t {
    under_way,
    done,
    refused,  // It has failed before it changed anything.
    failed,
    open_ended,  // It has failed, and may yet take effect.
  };

  bool survivors = true;  // Some replica that may be paused is still there.
  bool leading = true;
  Instant role_since;  // When that last changed.
  Record record = Record::none;
  bool storing = false;
  Run run = Run::under_way;

  bool due = false;          // The drain still holds the replicas for this doze.
  bool cleared = false;      // No busy check is under way, and the peers have said what is awaited.
  bool wanted = false;       // Something wants it resumed.
  bool deserted = false;     // Whoever wanted that has left.
  bool granted = false;      // Its needs are ready, and its pool has room.
  bool crowded_out = false;  // That room has been taken since.
  bool futile = false;       // The wake of a need has failed.

  bool interruptible = false;  // Its pause can be undone halfway, as a freeze can.
  bool repeatable = false;     // Its resume works whether or not it is paused.
  bool stoppable = true;
  Duration store_timeout{};  // A resume is sent then, even if the store has yet to hear of it.
  Duration run_timeout{};
  Duration ready_timeout{};
};

enum class DozeAction : uint8_t {
  none,
  pause,
  settle,    // The pause has worked.
  undo,      // It has not, so a resume follows.
  abandon,   // It may yet, even after a resume, so the replicas are stopped.
  call_off,  // Nothing has been paused.
  postpone,  // The same, since the preparations took too long.
  wait,
  withdraw,  // Nobody waits for the resume any more.
  refuse,    // The resume cannot begin.
  announce,
  retract,  // The resume has lost its room, and waits again.
  resume,
  succeed,
  lose,       // The resume has failed.
  write_off,  // It has worked, but the pause before it may yet take effect.
  follow,     // The stage is another rouse's doing.
  forget,     // Its replicas have gone.
};

struct DozeStep {
  State state;
  DozeAction action = DozeAction::none;  // With none, the state is as it was.
  Instant again_at = end_of_time;
};

// Takes at most one transition. After one, observe afresh and step again.
DozeStep step_doze(const Dozing& state, const DozeObserved& observed, Instant now);

}  // namespace rouse::activator::lifecycle
