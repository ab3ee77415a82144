#include "conformance/soak/ledger.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <sstream>
#include <utility>

#include "conformance/support/harness/wait.h"

namespace rouse::conformance {

std::optional<std::string> Ledger::begin(const Call& call) {
  const std::scoped_lock lock(mutex_);
  Account& account = accounts_[call.service];
  if (account.paused) {
    return std::nullopt;
  }
  std::string id = fmt::format("{}-{}", call.service, ++account.begun);
  entries_[id] = {.call = call, .begun = now()};
  return id;
}

void Ledger::end(const std::string& id, const std::optional<std::string>& failure) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(id);
  entry.open = false;
  entry.failure = failure;
  totals_.longest = std::max<Duration>(totals_.longest, now() - entry.begun);
  ++accounts_[entry.call.service].ended;
}

void Ledger::set_paused(const std::string& service, bool paused) {
  const std::scoped_lock lock(mutex_);
  accounts_[service].paused = paused;
}

size_t Ledger::open_calls(const std::string& service) {
  const std::scoped_lock lock(mutex_);
  return accounts_[service].begun - accounts_[service].ended;
}

size_t Ledger::ended_calls(const std::string& service) {
  const std::scoped_lock lock(mutex_);
  return accounts_[service].ended;
}

size_t Ledger::finished_jobs(const std::string& service) {
  const std::scoped_lock lock(mutex_);
  read_journal(service);
  return accounts_[service].finished_jobs;
}

bool Ledger::all_arrived(const std::string& service) {
  const std::scoped_lock lock(mutex_);
  read_journal(service);
  return std::ranges::none_of(entries_, [&](const auto& item) {
    const Entry& entry = item.second;
    return entry.open && entry.call.service == service &&
           entry.arrivals.size() == entry.killed_arrivals;
  });
}

std::optional<SoakBackend> Ledger::condemn(const std::string& service) {
  const std::scoped_lock lock(mutex_);
  std::optional<SoakBackend> victim;
  for (auto& [id, entry] : entries_) {
    if (entry.open && entry.call.service == service &&
        entry.arrivals.back() == victim.value_or(entry.arrivals.back())) {
      victim = entry.arrivals.back();
      ++entry.killed_arrivals;
    }
  }
  if (victim) {
    --accounts_[service].running;
  }
  return victim;
}

const Ledger::Totals& Ledger::settle() {
  const std::scoped_lock lock(mutex_);
  for (const auto& account : accounts_) {
    read_journal(account.first);
  }
  for (const auto& [id, entry] : entries_) {
    judge(id, entry);
  }
  entries_.clear();
  return totals_;
}

void Ledger::read_journal(const std::string& service) {
  std::streamoff& read = accounts_[service].journal_read;
  std::ifstream journal(journals_ / service);
  journal.seekg(read);
  // A last line without its end is still being written.
  for (std::string line; std::getline(journal, line) && !journal.eof();) {
    read += std::ssize(line) + 1;
    note(service, line);
  }
}

void Ledger::note(const std::string& service, const std::string& line) {
  std::string time;
  std::string event;
  std::string id;
  SoakBackend backend;
  std::istringstream(line) >> time >> backend.pid >> event >> id >> backend.host;

  Account& account = accounts_[service];
  if (event == "start") {
    ++account.running;
    totals_.wakes += std::exchange(account.asleep, false) ? 1 : 0;
  } else if (event == "exit" && account.running > 0) {
    --account.running;
    account.asleep = account.running == 0;
    totals_.sleeps += account.asleep ? 1 : 0;
  } else if (event == "rest") {
    ++account.finished_jobs;
  } else if (event == "paused") {
    ADD_FAILURE() << "a backend of " << service << " had work while it was paused: " << line;
  } else if (event == "arrival") {
    if (const auto found = entries_.find(id);
        found != entries_.end() && found->second.call.service == service) {
      found->second.arrivals.push_back(backend);
    } else {
      ++totals_.doubled;
      ADD_FAILURE() << "a backend of " << service << " got a call that was not for it: " << line;
    }
  }
}

void Ledger::judge(const std::string& id, const Entry& entry) {
  const size_t arrivals = entry.arrivals.size();
  const size_t repeats = entry.call.repeatable && entry.killed_arrivals > 0 ? 1 : 0;
  const bool killed = arrivals > 0 && entry.killed_arrivals == arrivals;
  const auto story = [&] {
    return fmt::format("{} {} reached {} backends, of which {} were killed under it: {}", id,
                       testing::PrintToString(entry.call.kinds), arrivals, entry.killed_arrivals,
                       entry.failure.value_or("it was answered"));
  };

  ++totals_.calls;
  if (entry.call.refused && arrivals > 0) {
    ADD_FAILURE() << "let in: " << story();
  } else if (arrivals > 1 + repeats) {
    ++totals_.doubled;
    ADD_FAILURE() << "doubled: " << story();
  } else if ((arrivals == 0 && !entry.call.refused) || (entry.failure && !killed)) {
    ++totals_.lost;
    ADD_FAILURE() << "lost: " << story();
  } else if (entry.failure || arrivals > 1) {
    ++totals_.excused;
  } else {
    for (const std::string& kind : entry.call.kinds) {
      ++totals_.answered[kind];
    }
  }
}

}  // namespace rouse::conformance
