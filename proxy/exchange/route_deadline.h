#pragma once

#include <algorithm>
#include <functional>
#include <utility>

#include "base/event/clock.h"
#include "base/memory/pooled.h"
#include "config/model/route_options.h"
#include "proxy/http/cut.h"

namespace rouse::proxy {

// The timeouts of a Gateway's route, for one request. Unlike its Deadlines, no progress puts them
// off.
class RouteDeadline : public Pooled {
 public:
  RouteDeadline(Clock& clock, const config::RouteTimeouts& timeouts, Instant arrival,
                std::function<void()> on_expiry)
      : timer_(clock, std::move(on_expiry)),
        request_ends_(after(arrival, timeouts.request.value_or(never))),
        attempt_(timeouts.attempt.value_or(never)) {
    await_backend();
  }

  void await_backend() { run_until(end_of_time); }
  void begin_attempt() { run_until(after(timer_.clock().now(), attempt_)); }
  void stop() { timer_.stop(); }

  // The one that has expired.
  [[nodiscard]] Cut cut() const { return cut_; }

 private:
  void run_until(Instant attempt_ends) {
    cut_ = attempt_ends < request_ends_ ? Cut::route_attempt : Cut::route_request;
    timer_.start_at(std::min(attempt_ends, request_ends_));
  }

  Timer timer_;
  Instant request_ends_;
  Duration attempt_;
  Cut cut_ = Cut::route_request;
};

}  // namespace rouse::proxy
