#include "activator/status/journal.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <variant>

namespace rouse::activator {

using EntryKind = TimelineEntry::Kind;

namespace {

// A wake that began before the service's workload was known begins again on that.
bool ends_with_open_wake(const History& history, const std::optional<Visit>& request) {
  if (history.timeline.empty() || !request) {
    return false;
  }
  const TimelineEntry& last = history.timeline.back();
  return last.kind == EntryKind::wake && !last.wake && last.request &&
         last.request->time == request->time;
}

}  // namespace

History& Journal::open() {
  if (!kept_) {
    kept_ = std::make_unique<Kept>();
    kept_->place = room_.journals.insert(room_.journals.end(), this);
  }
  return kept_->history;
}

void Journal::account() {
  room_.bytes -= std::exchange(kept_->bytes, kept_->history.bytes());
  room_.bytes += kept_->bytes;
  room_.journals.splice(room_.journals.end(), room_.journals, kept_->place);
  while (room_.bytes > room_.most_bytes && room_.journals.front() != this) {
    room_.journals.front()->drop();
  }
}

void Journal::drop() {
  if (const std::unique_ptr<Kept> kept = std::move(kept_)) {
    room_.bytes -= kept->bytes;
    room_.journals.erase(kept->place);
  }
}

// A scanner that is refused at every host must not push out the histories of those in use.
void Journal::add(const Sample& sample) {
  const bool only_refusals = sample.request_seconds == 0 && sample.requests + sample.backends == 0;
  if (only_refusals && room_.bytes > room_.most_bytes / 2 &&
      (!kept_ || kept_->history.timeline.empty())) {
    return;
  }
  open().add(sample);
  account();
}

void Journal::add(TimelineEntry entry) {
  open().add(std::move(entry));
  account();
}

void Journal::record(const WakeEvent& event, const Wake* last_wake, Instant now) {
  if (const auto* began = std::get_if<WakeEvent::Began>(&event.what)) {
    if (began->ours || phase_ != Phase::up) {  // Otherwise it only waits for a start that is told.
      phase_ = Phase::waking;
      if (!kept_ || !ends_with_open_wake(kept_->history, began->cause.visit)) {
        add({.time = now, .text = began->cause.text(), .request = began->cause.visit});
      }
    }
    return;
  }
  const auto* failed = std::get_if<WakeEvent::Failed>(&event.what);
  if (phase_ == Phase::waking) {
    phase_ = std::holds_alternative<WakeEvent::Succeeded>(event.what) ? Phase::up : Phase::unknown;
    if (kept_ && last_wake != nullptr && !std::holds_alternative<WakeEvent::Dropped>(event.what)) {
      auto entries = std::views::reverse(kept_->history.timeline);
      if (const auto wake = std::ranges::find(entries, EntryKind::wake, &TimelineEntry::kind);
          wake != entries.end()) {
        wake->wake = *last_wake;
        wake->failed = failed != nullptr;
      }
    }
  }
  if (failed != nullptr) {
    phase_ = Phase::unknown;  // What is cleared away after that is no sleep.
    add({.time = now, .kind = EntryKind::failure, .failed = true, .text = failed->failure.cause});
  }
}

void Journal::record(const Event& event, Instant now) {
  const std::string& reason = event.reason;
  if (reason == "Asleep") {
    add_sleep(event.message, now);
  } else if (reason == "Dozing" || reason == "Resumed") {
    add({.time = now,
         .kind = reason == "Dozing" ? EntryKind::doze : EntryKind::resume,
         .text = event.message});
  } else if (reason == "DozeFailed" || reason == "ResumeFailed") {
    const std::string step = reason == "DozeFailed" ? "pause" : "resume";
    add({.time = now,
         .kind = EntryKind::failure,
         .failed = true,
         .text = "its " + step + " failed: " + event.message});
  }
}

// A refusal takes the place of its order, and so does a repeat, or a script would push all else
// out.
void Journal::record_order(const std::string& order, const std::string& by,
                           const std::string& refusal, Instant now) {
  const std::string refused = order + " was refused: ";
  std::vector<TimelineEntry>& timeline = open().timeline;
  if (!timeline.empty() && timeline.back().by == by &&
      (timeline.back().text == order || timeline.back().text.starts_with(refused))) {
    timeline.pop_back();
  }
  add({.time = now,
       .kind = EntryKind::order,
       .failed = !refusal.empty(),
       .text = refusal.empty() ? order : refused + refusal,
       .by = by});
}

// The leader tells why, before or after the backends have gone. Others see only that they have.
void Journal::add_sleep(const std::string& cause, Instant now) {
  auto entries = std::views::reverse(open().timeline);
  const auto last = std::ranges::find_if(entries, [](const TimelineEntry& entry) {
    return entry.kind == EntryKind::wake || entry.kind == EntryKind::start ||
           entry.kind == EntryKind::sleep;
  });
  if (last == entries.end() || last->kind != EntryKind::sleep) {
    add({.time = now, .kind = EntryKind::sleep, .text = cause});
  } else if (last->text.empty()) {
    last->text = cause;
  }
}

void Journal::sync(State state, unsigned ready, const ObservedScale& observed, Instant now) {
  sync_crashes(observed, now);
  if (ready != ready_) {
    if (kept_ && ready_ > 0) {
      add(backends_until(now));
    }
    ready_ = ready;
    ready_since_ = now;
  }
  if (phase_ == Phase::waking) {
    return;
  }
  if (state == State::asleep && observed.size == 0U) {
    if (std::exchange(phase_, Phase::down) == Phase::up && kept_) {
      add_sleep("", now);
    }
  } else if (phase_ == Phase::down && observed.size > 0U) {
    phase_ = Phase::up;
    add({.time = now, .kind = EntryKind::start, .text = "someone else has started it"});
  } else if (state == State::awake) {
    phase_ = Phase::up;
  }
}

// A process that ends during a wake fails that, and is told of then.
void Journal::sync_crashes(const ObservedScale& observed, Instant now) {
  const auto exits = static_cast<unsigned>(observed.exits);
  const bool exited = std::exchange(exits_, exits) < exits && phase_ != Phase::waking;
  const bool restarted = std::exchange(restarts_, observed.restarts) < observed.restarts;
  if (!std::exchange(counts_known_, true)) {
    return;
  }
  if (exited) {
    phase_ = Phase::unknown;  // If that was its last backend, it has not been put to sleep.
  }
  if (restarted || (exited && observed.last_exit)) {
    add({.time = now,
         .kind = EntryKind::crash,
         .failed = true,
         .text = restarted ? observed.last_restart : observed.last_exit->cause});
  }
}

Sample Journal::backends_until(Instant now) const {
  return {.start = ready_since_, .length = now - ready_since_ + 1ns, .backends = ready_};
}

History Journal::history(Instant now) const {
  if (!kept_) {
    return {};
  }
  History history = kept_->history;
  if (ready_ > 0) {
    history.add(backends_until(now));
  }
  return history;
}

Lately Journal::lately(Instant now) const {
  return kept_ ? Lately::of(kept_->history, now) : Lately();
}

void Journal::restore(History history, Instant now) {
  open() = std::move(history);
  ready_since_ = now;
  account();
}

}  // namespace rouse::activator
