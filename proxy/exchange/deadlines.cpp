#include "proxy/exchange/deadlines.h"

namespace rouse::proxy {
namespace {

constexpr Duration late_upload_time = 2s;
constexpr Duration half_close_time = 1s;
// Less is a trickle, which no link is slow enough to explain.
constexpr uint64_t least_progress = 1024;

}  // namespace

config::ServiceTimeouts without_default_silences(config::ServiceTimeouts timeouts) {
  constexpr config::ServiceTimeouts defaults;
  if (timeouts.first_byte == defaults.first_byte) {
    timeouts.first_byte = never;
  }
  if (timeouts.stream_idle == defaults.stream_idle) {
    timeouts.stream_idle = never;
  }
  return timeouts;
}

void Deadlines::restart_silence(const config::ServiceTimeouts& timeouts, const Progress& progress) {
  if (running_ == Deadline::dismissal) {
    return;
  }
  Deadline nearest = Deadline::none;
  silence_ = never;
  const auto consider = [&](bool applies, Deadline deadline, Duration span) {
    if (applies && span < silence_) {
      nearest = deadline;
      silence_ = span;
    }
  };
  consider(!progress.response_begun, Deadline::first_byte, timeouts.first_byte);
  consider(progress.response_begun || !progress.request_ended, Deadline::stream_idle,
           timeouts.stream_idle);
  consider(progress.upload_is_late, Deadline::late_upload, late_upload_time);
  consider(progress.client_may_have_left, Deadline::half_close, half_close_time);
  start(nearest, silence_);
}

bool Deadlines::confirm_silence(Duration stalled) {
  if (stalled < silence_) {
    timer_.start(silence_ - stalled);
  }
  return stalled >= silence_;
}

bool TrickleCheck::has_stalled_for(Duration limit, uint64_t bytes, Instant now) {
  if (progress_at_ == end_of_time || bytes >= progress_bytes_ + least_progress) {
    progress_at_ = now;
    progress_bytes_ = bytes;
  }
  return now >= after(progress_at_, limit);
}

}  // namespace rouse::proxy
