#include "activator/status/doze_recorder.h"

#include <fmt/core.h>

#include <utility>

namespace rouse::activator {

Event DozeRecorder::paused(const Log& log, const std::string& cause) {
  ++tally_.dozes;
  pause_fault_.clear();
  log.info("dozing: {}", cause);
  return {.reason = "Dozing", .message = cause};
}

Event DozeRecorder::not_paused(const Log& log, const std::string& fault, Duration wait) {
  ++tally_.failed_dozes;
  pause_fault_ = fault;
  log.warn("could not doze, trying again in {}: {}", describe(wait), fault);
  return {.warning = true, .reason = "DozeFailed", .message = fault};
}

void DozeRecorder::wanted(std::string cause, Instant now) {
  if (!resume_) {
    resume_ = {.began = now, .cause = std::move(cause)};
  }
}

std::optional<Event> DozeRecorder::resumed(const Log& log, Instant now) {
  const std::optional<OpenResume> resume = std::exchange(resume_, std::nullopt);
  if (!resume) {
    return std::nullopt;
  }
  ++tally_.resumes;
  tally_.last_resume = now - resume->began;
  tally_.resume_duration.observe(now - resume->began);
  resume_fault_.clear();
  std::string news =
      fmt::format("resumed in {} for {}", describe(now - resume->began), resume->cause);
  log.info("{}", news);
  return Event{.reason = "Resumed", .message = std::move(news)};
}

Event DozeRecorder::not_resumed(const Log& log, const std::string& fault) {
  resume_.reset();
  ++tally_.failed_resumes;
  resume_fault_ = fault;
  log.error("resume failed: {}", fault);
  return {.warning = true, .reason = "ResumeFailed", .message = fault};
}

void DozeRecorder::sync(const Log& log, const ObservedScale& observed) {
  std::optional<PagedOut> sum;
  for (const Replica& replica : observed.replicas) {
    if (!replica.paged_out) {
      paged_out_.reset();
      return;
    }
    PagedOut& all = sum ? *sum : sum.emplace();
    all.bytes += replica.paged_out->bytes;
    all.why_none = all.why_none.empty() ? replica.paged_out->why_none : all.why_none;
  }
  if (std::exchange(paged_out_, sum) || !sum) {
    return;
  }
  // A machine without swap is no news at each doze.
  if (std::exchange(logged_why_none_, sum->why_none) != sum->why_none || sum->bytes > 0) {
    log.info("{}", summary_of(*sum));
  }
}

void DozeRecorder::add_to(DozeStatus& status) const {
  status.tally = tally_;
  status.paged_out = paged_out_;
  status.pause_fault = pause_fault_;
  status.resume_fault = resume_fault_;
}

}  // namespace rouse::activator
