#include "activator/busy/monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

namespace rouse::activator {
namespace {

// What rouse cannot read counts as busy.
bool counts_as_busy(const Reading& reading) {
  return reading.verdict == Reading::Verdict::busy || reading.verdict == Reading::Verdict::failed;
}

std::string check_title(const Check& check) {
  if (!check.traits().is_default) {
    return fmt::format("busy.{}", check.name());
  }
  return check.name() == "cpu" ? "the default CPU check" : "the default GPU check";
}

std::string no_source_clause(const Check& check, std::string_view cause) {
  return fmt::format("{} has no source: {}", check_title(check), cause);
}

}  // namespace

void BusyMonitor::configure(std::vector<std::unique_ptr<Check>> checks, Duration interval) {
  for (auto& [replica, record] : records_) {
    record.calmed = last_busy(replica);
    record.results.clear();
  }
  interval_ = interval;
  runners_.clear();
  never_read_.clear();
  for (auto& check : checks) {
    const Check::Traits traits = check->traits();
    const CheckTally tally{.name = check->name()};
    if (traits.absence.empty()) {
      runners_.push_back({.check = std::move(check), .traits = traits, .tally = tally});
    } else {
      never_read_.emplace(check->name(), no_source_clause(*check, traits.absence));
    }
  }
}

Instant BusyMonitor::read(const std::vector<Subject>& subjects) {
  for (const Subject& subject : subjects) {
    Record& record = records_[subject.replica.key];
    record.results.resize(runners_.size());
    record.last_request = std::max(record.last_request, subject.last_request);
    record.due = subject.due;
  }
  Instant next = end_of_time;
  for (size_t index = 0; index < runners_.size(); ++index) {
    if (!runners_[index].running_since) {
      next = std::min(next, run(index, subjects));
    }
  }
  return next;
}

// An idle reading clears the replica only if its sample begins then or later.
Instant BusyMonitor::earliest_sample(const Record& record, size_t index,
                                     Instant last_request) const {
  const Check::Traits& traits = runners_[index].traits;
  const Instant earliest = std::max(after(last_request, traits.settle), record.started);
  const bool is_due = traits.lookback && record.due <= clock_.now();
  return is_due ? std::max(earliest, std::max(record.due, Instant{}) - *traits.lookback) : earliest;
}

Instant BusyMonitor::next_reading(const Record& record, size_t index) const {
  const Result& result = record.results[index];
  if (!result.asked) {
    return {};
  }
  const Instant regular = *result.asked + interval_;
  if (record.due == end_of_time || counts_as_busy(result.reading) ||
      result.reading.verdict == Reading::Verdict::absent) {
    return regular;
  }
  const Check::Traits& traits = runners_[index].traits;
  const Instant due = std::max(record.due, Instant{});
  const Instant settled = std::max(after(record.last_request, traits.settle), record.started);
  const Instant needed = traits.lookback ? std::max(settled, due - *traits.lookback) : settled;
  if (result.reading.verdict == Reading::Verdict::idle && result.reading.sampled >= needed) {
    return regular;
  }
  // Starting one retry early, a rate has its second sample just as the removal falls due.
  return std::min(regular, std::max({result.answered + traits.retry, settled, due - traits.retry}));
}

Instant BusyMonitor::run(size_t index, const std::vector<Subject>& subjects) {
  const Instant now = clock_.now();
  Instant next = end_of_time;
  for (const Subject& subject : subjects) {
    next = std::min(next, next_reading(records_.at(subject.replica.key), index));
  }
  if (next > now) {
    return next;
  }
  std::vector<Subject> chosen;
  for (const Subject& subject : subjects) {
    Record& record = records_.at(subject.replica.key);
    Result& result = record.results[index];
    // Those that are halfway to their turn come along, so that replicas fall into step.
    if (next_reading(record, index) <= now || *result.asked + interval_ / 2 <= now) {
      result.asked = now;
      chosen.push_back(subject);
    }
  }
  runners_[index].running_since = now;
  runners_[index].check->read(std::move(chosen), [this, index](Check::Readings readings) {
    take(index, std::move(readings));
  });
  return end_of_time;
}

void BusyMonitor::take(size_t index, Check::Readings readings) {
  Runner& runner = runners_[index];
  const Duration taken = clock_.now() - *std::exchange(runner.running_since, std::nullopt);
  runner.tally.duration.observe(taken);
  runner.passed_over.clear();
  for (auto& [replica, reading] : readings) {
    const auto record = records_.find(replica);
    if (record != records_.end() && !record->second.results.empty()) {
      record->second.calmed = last_busy(replica);
      // A reading holds until the next one is overdue.
      note(record->second, index, std::move(reading), 2 * (interval_ + taken));
    }
  }
  on_news_();
}

void BusyMonitor::note(Record& record, size_t index, Reading reading, Duration lifetime) {
  using enum Reading::Verdict;
  Runner& runner = runners_[index];
  Result& result = record.results[index];
  // What it found may be the request's own doing, and a prompt source will soon tell.
  if (reading.verdict == busy && runner.traits.lookback && reading.sampled < record.last_request &&
      !counts_as_busy(result.reading)) {
    reading = {};
    result.reading = {};
  }
  if (reading.verdict == failed || reading.verdict == absent) {
    reading = weigh_failure(runner, result, reading, lifetime);
  } else if (reading.verdict != pending) {
    result.last_read = reading.verdict;
    result.outage.reset();
    runner.outage = {};
    if (reading.verdict == idle && runner.traits.is_default && !reading.detail.empty()) {
      runner.passed_over = no_source_clause(*runner.check, reading.detail);
    }
  }
  result.answered = clock_.now();
  if (reading.verdict != pending || result.reading.verdict == absent) {
    result.reading = std::move(reading);
    result.expires = clock_.now() + lifetime;
  }
}

// Gives a failed reading, which keeps the replica, or an absent one, which does not. Only time in
// which the check was being read adds to an outage: two failures hours apart do not make one.
Reading BusyMonitor::weigh_failure(Runner& runner, Result& result, const Reading& reading,
                                   Duration lifetime) const {
  using enum Reading::Verdict;
  if (result.outage) {
    *result.outage += std::min(clock_.now() - result.answered, lifetime);
  } else {
    // A source that is gone for good need not be waited for anew at every wake.
    result.outage = result.last_read ? 0s : runner.outage;
  }
  runner.outage = std::max(runner.outage, *result.outage);

  const bool never_had_one = reading.verdict == absent && !result.last_read;
  const bool may_pass = reading.verdict == absent || runner.traits.is_default;
  const Duration limit = result.last_read == busy ? outage_limit_if_busy : outage_limit;
  if (never_had_one || (may_pass && *result.outage >= limit)) {
    if (!reading.detail.empty()) {
      runner.passed_over = no_source_clause(*runner.check, reading.detail);
    }
    return {.verdict = absent};
  }
  ++runner.tally.errors;
  return {
      .verdict = failed,
      .sampled = reading.sampled,
      .detail = fmt::format("{} cannot be read: {}", check_title(*runner.check), reading.detail)};
}

const Reading* BusyMonitor::busy_reading(const std::string& replica) const {
  if (const auto record = records_.find(replica); record != records_.end()) {
    for (const Result& result : record->second.results) {
      if (counts_as_busy(result.reading) && clock_.now() < result.expires) {
        return &result.reading;
      }
    }
  }
  return nullptr;
}

bool BusyMonitor::reading() const {
  return std::ranges::any_of(runners_,
                             [](const Runner& each) { return each.running_since.has_value(); });
}

bool BusyMonitor::any_busy() const {
  return std::ranges::any_of(
      records_, [this](const auto& entry) { return busy_reading(entry.first) != nullptr; });
}

std::optional<Instant> BusyMonitor::last_busy(const std::string& replica) const {
  const auto record = records_.find(replica);
  if (record == records_.end()) {
    return std::nullopt;
  }
  std::optional<Instant> last = record->second.calmed;
  for (const Result& result : record->second.results) {
    if (counts_as_busy(result.reading)) {
      last = std::max(last, std::optional(std::min(clock_.now(), result.expires)));
    }
  }
  return last;
}

bool BusyMonitor::cleared(const std::string& replica, Instant last_request) const {
  const auto record = records_.find(replica);
  if (record == records_.end() || record->second.results.empty()) {
    return !enabled();
  }
  for (size_t index = 0; index < runners_.size(); ++index) {
    const Result& result = record->second.results[index];
    const bool idle =
        result.reading.verdict == Reading::Verdict::idle &&
        result.reading.sampled >= earliest_sample(record->second, index, last_request);
    if (clock_.now() >= result.expires ||
        !(idle || result.reading.verdict == Reading::Verdict::absent)) {
      return false;
    }
  }
  return true;
}

std::vector<std::string> BusyMonitor::passed_over(bool has_gpu) const {
  std::set<std::string> clauses;
  for (const auto& [name, clause] : never_read_) {
    if (has_gpu || name != "gpu") {
      clauses.insert(clause);
    }
  }
  for (const Runner& runner : runners_) {
    clauses.insert(runner.passed_over);
  }
  clauses.erase("");
  return {clauses.begin(), clauses.end()};
}

std::vector<CheckTally> BusyMonitor::tally() const {
  std::vector<CheckTally> tallies;
  for (const Runner& runner : runners_) {
    const auto same = std::ranges::find(tallies, runner.tally.name, &CheckTally::name);
    if (same == tallies.end()) {
      tallies.push_back(runner.tally);
    } else {
      same->duration.add(runner.tally.duration);
      same->errors += runner.tally.errors;
    }
  }
  return tallies;
}

}  // namespace rouse::activator
