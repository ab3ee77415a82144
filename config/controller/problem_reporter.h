#pragma once

#include "base/event/clock.h"
#include "config/cluster/problems.h"
#include "kube/events.h"

namespace rouse::config {

// Logs each problem once, and as the leader among peers records an Event for it.
class ProblemReporter : NonCopyable {
 public:
  // How long an annotation must stay unused. Helm creates a Service before its Ingress.
  static constexpr Duration grace = 5s;

  ProblemReporter(Clock& clock, kube::EventRecorder& events)
      : events_(events), timer_(clock, [this] { on_timer(); }) {}

  // Takes effect with the next report.
  void set_leading(bool leading) { leading_ = leading; }
  // All that there are now.
  void report(Problems problems, Problems unused);

 private:
  struct Told {
    Problems logged;
    Problems recorded;
  };

  void tell(Problems problems, Told& told);
  void tell_of_unused(const Problems& proven);
  void on_timer();

  kube::EventRecorder& events_;
  bool leading_ = false;
  Told of_problems_;
  Told of_unused_;
  Problems unused_;
  Problems on_trial_;  // Those of `unused_` that there were when the timer started.
  Timer timer_;
};

}  // namespace rouse::config
