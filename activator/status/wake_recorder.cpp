#include "activator/status/wake_recorder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace rouse::activator {
namespace {

// The index of the phase that a wake is in.
size_t phase_of(const ObservedScale& observed) {
  if (std::ranges::any_of(observed.replicas, &Replica::running)) {
    return 3;
  }
  if (std::ranges::any_of(observed.replicas,
                          [](const Replica& replica) { return !replica.node.empty(); })) {
    return 2;
  }
  return observed.size > 0U ? 1 : 0;
}

std::string list_phases(const Wake& wake) {
  std::array<std::string, Wake::phase_names.size()> phases;
  std::ranges::transform(Wake::phase_names, wake.phases, phases.begin(),
                         [](std::string_view name, Duration span) {
                           return fmt::format("{} {}", name, describe(span));
                         });
  return fmt::to_string(fmt::join(phases, ", "));
}

}  // namespace

std::optional<Event> WakeRecorder::record(const WakeEvent& event, const ObservedScale& observed,
                                          Instant now) {
  advance(observed, now);
  if (const auto* succeeded = std::get_if<WakeEvent::Succeeded>(&event.what)) {
    return open_ ? succeed(*succeeded, now) : std::nullopt;
  }
  if (const auto* failed = std::get_if<WakeEvent::Failed>(&event.what)) {
    return fail(*failed, now);
  }
  open_.reset();
  if (const auto* began = std::get_if<WakeEvent::Began>(&event.what)) {
    begin(*began, now);
    advance(observed, now);
  }
  return std::nullopt;
}

void WakeRecorder::begin(const WakeEvent::Began& began, Instant now) {
  const bool own = began.cause.service == service_;
  open_ = {.wake = {.began = now},
           .cause = began.cause.text(),
           .logged = own,
           .counted = own && began.ours};
  // A wake that began before the service's workload was known begins again on that.
  const std::optional<Visit> former = std::exchange(woken_by_, began.cause.visit);
  const bool again = former && woken_by_ && former->time == woken_by_->time &&
                     (wakes_.recent.empty() || wakes_.recent.back().began < former->time);
  if (own && !again) {
    log().info("waking for {}", open_->cause);
  }
}

void WakeRecorder::advance(const ObservedScale& observed, Instant now) {
  if (open_) {
    const Duration duration = now - open_->wake.began;
    open_->wake.phases.at(open_->phase) += duration - std::exchange(open_->wake.duration, duration);
    open_->phase = std::max(open_->phase, phase_of(observed));
  }
}

// A backend that keeps dying fails a wake that had already ended.
WakeRecorder::OpenWake WakeRecorder::close(Wake::Result result, Instant now) {
  OpenWake closed = std::exchange(open_, std::nullopt).value_or(OpenWake{.wake = {.began = now}});
  closed.wake.result = result;
  wakes_.results.at(static_cast<size_t>(result)) += closed.counted ? 1 : 0;
  if (wakes_.recent.size() == WakeTally::most_recent) {
    wakes_.recent.erase(wakes_.recent.begin());
  }
  wakes_.recent.push_back(closed.wake);
  return closed;
}

std::optional<Event> WakeRecorder::succeed(const WakeEvent::Succeeded& succeeded, Instant now) {
  const OpenWake closed = close(Wake::Result::ready, now);
  const Wake& wake = closed.wake;
  if (closed.logged) {
    log().info("awake after {} at {} ({})", describe(wake.duration), succeeded.address,
               list_phases(wake));
  }
  if (!closed.counted) {
    return std::nullopt;
  }
  wakes_.duration.observe(wake.duration);
  for (size_t phase = 0; phase < wake.phases.size(); ++phase) {
    wakes_.phases.at(phase).observe(wake.phases.at(phase));
  }
  return Event{.reason = "Awake",
               .message = fmt::format("woken in {} for {}", describe(wake.duration), closed.cause)};
}

std::optional<Event> WakeRecorder::fail(const WakeEvent::Failed& failed, Instant now) {
  const OpenWake closed = close(failed.result, now);
  if (closed.logged) {
    log().error("wake failed: {} ({})", failed.failure.cause, list_phases(closed.wake));
  }
  logged_failure_ = failed.failure;
  last_failure_ = {.time = now, .failure = failed.failure};
  if (!closed.counted) {
    return std::nullopt;
  }
  return Event{.warning = true, .reason = "WakeFailed", .message = failed.failure.cause};
}

// During a wake, a failure is logged as that of the wake.
void WakeRecorder::sync_failures(const ObservedScale& observed, Instant now) {
  if (std::exchange(logged_exits_, observed.exits) < observed.exits && observed.last_exit) {
    last_failure_ = {.time = now, .failure = *observed.last_exit};
    if (!observed.failure) {
      log().warn("a backend has ended: {}", observed.last_exit->cause);
    }
  }
  if (std::exchange(logged_failure_, observed.failure) != observed.failure && observed.failure &&
      !open_) {
    log().warn("{}", observed.failure->cause);
  }
}

void WakeRecorder::sync(State state, const ObservedScale& observed, const Resources& asleep_saves,
                        Instant now) {
  advance(observed, now);
  sync_failures(observed, now);
  std::optional<Resources> saves;
  if (state == State::asleep && observed.size == 0U) {
    saves = asleep_saves;
  }
  savings_.sync(std::move(saves), now);

  const State previous = std::exchange(state_, state);
  if (state == previous) {
    return;
  }
  since_ = now;
  has_woken_ = true;
  // It also counts as asleep while its workload is being looked up, after a start or an upgrade.
  if (state == State::asleep && previous != State::failing && observed.size == 0U) {
    log().info("asleep until the next request");
  }
  if (previous == State::asleep && !open_ && state != State::failing) {
    woken_by_.reset();
  }
}

std::optional<Duration> WakeRecorder::usual_wake() const {
  std::vector<Duration> durations;
  for (const Wake& wake : wakes_.recent) {
    if (wake.result == Wake::Result::ready) {
      durations.push_back(wake.duration);
    }
  }
  std::ranges::sort(durations);
  return durations.empty() ? std::nullopt : std::optional(durations[(durations.size() - 1) / 2]);
}

void WakeRecorder::add_to(Status& status) const {
  status.since = since_;
  status.has_woken = has_woken_ || !wakes_.recent.empty();
  status.woken_by = woken_by_;
  status.last_failure = last_failure_;
  status.wakes = wakes_;
  savings_.add_to(status);
}

}  // namespace rouse::activator
