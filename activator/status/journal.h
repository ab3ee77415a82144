#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/scale_target.h"
#include "activator/status/history.h"
#include "activator/status/wake_recorder.h"
#include "base/non_copyable.h"

namespace rouse::activator {

class Journal;

// The room that all services' histories share. When it runs out, the one that has not changed for
// longest is dropped.
struct HistoryRoom {
  size_t most_bytes = size_t{32} << 20;
  size_t bytes = 0;
  std::list<Journal*> journals{};  // Those that have a history, the latest to change last.
};

// Writes one service's history, which begins with its first use. It has no timer.
class Journal : NonCopyable {
 public:
  explicit Journal(HistoryRoom& room) : room_(room) {}
  ~Journal() { drop(); }

  // The workload is known to be at 0, whatever the first sync() finds.
  void begin_asleep() { phase_ = Phase::down; }
  // What the next sync() finds running is no news.
  void begin_unknown() { phase_ = Phase::unknown; }
  void add(const Sample& sample);
  // `last_wake` is as the WakeRecorder has it after the event.
  void record(const WakeEvent& event, const Wake* last_wake, Instant now);
  // Of the workload's events, it keeps those that no other call tells of.
  void record(const Event& event, Instant now);
  // First as it is given, with an empty `refusal`, and again if it is refused.
  void record_order(const std::string& order, const std::string& by, const std::string& refusal,
                    Instant now);
  // `ready` is the number of backends that take requests.
  void sync(State state, unsigned ready, const ObservedScale& observed, Instant now);

  // Empty if the service has not been used.
  [[nodiscard]] History history(Instant now) const;
  [[nodiscard]] Lately lately(Instant now) const;
  [[nodiscard]] bool used() const { return kept_ != nullptr; }
  // After an upgrade.
  void restore(History history, Instant now);

 private:
  enum class Phase : uint8_t { unknown, down, waking, up };

  struct Kept {
    History history;
    size_t bytes = 0;
    std::list<Journal*>::iterator place;
  };

  History& open();
  void account();
  void drop();
  void add(TimelineEntry entry);
  void add_sleep(const std::string& cause, Instant now);
  void sync_crashes(const ObservedScale& observed, Instant now);
  [[nodiscard]] Sample backends_until(Instant now) const;

  HistoryRoom& room_;
  std::unique_ptr<Kept> kept_;
  Instant ready_since_;
  unsigned ready_ = 0;
  unsigned exits_ = 0;
  unsigned restarts_ = 0;
  bool counts_known_ = false;  // Those two may be above 0 in a workload that it joins.
  Phase phase_ = Phase::unknown;
};

}  // namespace rouse::activator
