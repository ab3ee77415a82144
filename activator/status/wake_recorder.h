#pragma once

#include <optional>
#include <string>
#include <variant>

#include "activator/drivers/scale_target.h"
#include "activator/status/savings.h"
#include "activator/status/status.h"
#include "base/log/log.h"

namespace rouse::activator {

struct WakeCause {
  std::string service;  // That which the wake is logged and counted for.
  std::optional<Visit> visit;
  std::string reason;  // Without a visit: "scale.min".

  [[nodiscard]] std::string text() const { return visit ? summary_of(*visit) : reason; }
};

// What a workload tells each of its services about a wake.
struct WakeEvent {
  struct Began {
    WakeCause cause;
    bool ours = true;  // A wake that is only waited for is counted by whoever asked for it.
  };
  struct Succeeded {
    std::string address;  // Of the first backend that is ready.
  };
  struct Failed {
    Wake::Result result = Wake::Result::error;
    Failure failure;
  };
  struct Dropped {};

  std::variant<Began, Succeeded, Failed, Dropped> what;
};

// Times a service's wakes and sleeps, and tells of them in the log.
class WakeRecorder {
 public:
  WakeRecorder(std::string service, Instant since, Savings savings = {})
      : service_(std::move(service)), since_(since), savings_(std::move(savings)) {}

  // Gives what the workload's platform should record of it, if anything.
  std::optional<Event> record(const WakeEvent& event, const ObservedScale& observed, Instant now);
  // `asleep_saves` is what its sleep saves each second.
  void sync(State state, const ObservedScale& observed, const Resources& asleep_saves, Instant now);

  [[nodiscard]] std::optional<Instant> awake_since() const {
    return state_ == State::awake ? std::optional(since_) : std::nullopt;
  }
  // For a service that was awake before this process took it over.
  void backdate(Instant awake_since) { since_ = state_ == State::awake ? awake_since : since_; }

  [[nodiscard]] const std::optional<DatedFailure>& last_failure() const { return last_failure_; }
  // Null if none has ended yet.
  [[nodiscard]] const Wake* last_wake() const {
    return wakes_.recent.empty() ? nullptr : &wakes_.recent.back();
  }
  // How long a wake has lately taken, if one has succeeded.
  [[nodiscard]] std::optional<Duration> usual_wake() const;
  void add_to(Status& status) const;

 private:
  struct OpenWake {
    Wake wake;
    size_t phase = 0;
    std::string cause;
    bool logged = true;  // Otherwise it is for another service of the workload.
    bool counted = true;
  };

  void begin(const WakeEvent::Began& began, Instant now);
  void advance(const ObservedScale& observed, Instant now);
  OpenWake close(Wake::Result result, Instant now);
  std::optional<Event> succeed(const WakeEvent::Succeeded& succeeded, Instant now);
  std::optional<Event> fail(const WakeEvent::Failed& failed, Instant now);
  void sync_failures(const ObservedScale& observed, Instant now);
  [[nodiscard]] Log log() const { return Log(service_); }

  std::string service_;
  std::optional<OpenWake> open_;
  std::optional<Visit> woken_by_;
  WakeTally wakes_;

  std::optional<DatedFailure> last_failure_;
  std::optional<Failure> logged_failure_;
  uint64_t logged_exits_ = 0;

  State state_ = State::asleep;
  Instant since_;
  bool has_woken_ = false;
  Savings savings_;
};

}  // namespace rouse::activator
