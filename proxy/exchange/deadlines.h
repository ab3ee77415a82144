#pragma once

#include <cstdint>
#include <functional>

#include "base/event/clock.h"
#include "config/model/backend.h"

namespace rouse::proxy {

// What a request is waiting against. The gate keeps hold.timeout, and connections keep their own.
enum class Deadline : uint8_t {
  none,
  // While it is held.
  grpc_timeout,
  waiting_page,
  // Silences, each of which begins again whenever a byte moves.
  first_byte,
  stream_idle,
  late_upload,  // After a success the backend may still read the upload, or may never.
  half_close,   // Until something is sent to it, a client that has half-closed looks as if it left.
  // A quiet request has a moment left to end its response or its frame.
  dismissal,
};

// For a private port. The default limits on silence are meant for strangers, and would cut a long
// call or a pool's idle connection that nothing cut before rouse stood in between.
config::ServiceTimeouts without_default_silences(config::ServiceTimeouts timeouts);

// One request's timeouts. Only the nearest runs, so one timer serves them all.
class Deadlines {
 public:
  // What the allowed silence depends on.
  struct Progress {
    bool request_ended;
    bool response_begun;
    bool upload_is_late;
    bool client_may_have_left;
  };

  // The rest of a monitor's response is probably on its way, and so is that of a frame, which a
  // close frame cannot interrupt.
  static constexpr Duration dismissal_time = 1s;

  Deadlines(Clock& clock, std::function<void()> on_expiry) : timer_(clock, std::move(on_expiry)) {}

  void start_at(Deadline deadline, Instant time) {
    running_ = deadline;
    timer_.start_at(time);
  }
  void start(Deadline deadline, Duration span) {
    start_at(deadline, after(timer_.clock().now(), span));
  }
  void stop() { start_at(Deadline::none, end_of_time); }
  // A dismissal is never put off.
  void restart_silence(const config::ServiceTimeouts& timeouts, const Progress& progress);
  // At the expiry of a silence. False if the kernel has been moving bytes meanwhile, and has been
  // silent only for `stalled`: the timer then goes on.
  bool confirm_silence(Duration stalled);

  [[nodiscard]] Deadline running() const { return running_; }

 private:
  Timer timer_;
  Duration silence_{};
  Deadline running_ = Deadline::none;
};

// Tells whether a client has all but stopped, for when others wait for its connection.
class TrickleCheck {
 public:
  // `bytes` is all that its connection has moved.
  bool has_stalled_for(Duration limit, uint64_t bytes, Instant now);
  void reset() { progress_at_ = end_of_time; }

 private:
  Instant progress_at_ = end_of_time;
  uint64_t progress_bytes_ = 0;
};

}  // namespace rouse::proxy
