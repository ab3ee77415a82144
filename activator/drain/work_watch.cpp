#include "activator/drain/work_watch.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "config/model/service.h"

namespace rouse::activator {

bool WorkWatch::Source::operator==(const Source& other) const {
  const config::Service& a = *settings;
  const config::Service& b = *other.settings;
  return protocol == other.protocol && a.name == b.name && a.busy == b.busy && a.tls == b.tls &&
         a.driver.index() == b.driver.index();
}

bool WorkWatch::sync() {
  // What was idle before its pause may have work to catch up on.
  const bool resumed = std::exchange(dozing_, workload_.dozing()) && !dozing_;
  std::set<std::string> replicas;
  for (const Replica& replica : workload_.observed().replicas) {
    replicas.insert(replica.key);
    if (resumed || !replicas_.contains(replica.key)) {
      monitor_.note_start(replica.key);
    }
  }
  for (const std::string& replica : replicas_) {
    if (!replicas.contains(replica)) {
      monitor_.forget(replica);
    }
  }
  const bool changed = std::exchange(replicas_, replicas) != replicas;
  return sync_checks() || changed;
}

bool WorkWatch::sync_checks() {
  std::vector<Source> sources;
  for (const auto& settings : workload_.policy.checked) {
    const MemberState* member = workload_.members.find(
        [&settings](const MemberState& each) { return each.settings == settings; });
    // The default checks are made only at the first start, which matters where thousands sleep.
    const bool due = settings->busy.any() || !replicas_.empty() || !sources_.empty();
    if (member != nullptr && workload_.policy.scaled && due) {
      sources.push_back({.settings = settings, .protocol = member->protocol});
    }
  }
  if (std::exchange(sources_, sources) == sources) {
    return false;
  }
  std::vector<std::unique_ptr<Check>> checks;
  for (const auto& [settings, protocol] : sources_) {
    std::ranges::move(make_checks_(*settings, protocol), std::back_inserter(checks));
  }
  monitor_.configure(std::move(checks), workload_.policy.busy_interval);
  return true;
}

Instant WorkWatch::read(const Usage& usage,
                        const std::function<std::optional<Instant>(const Replica&)>& due) {
  if (workload_.sealed()) {
    return end_of_time;
  }
  std::vector<Subject> subjects;
  for (const Replica& replica : workload_.observed().replicas) {
    if (const auto time = monitor_.enabled() && replica.running ? due(replica) : std::nullopt) {
      Subject& subject = subjects.emplace_back(subject_of(replica));
      subject.last_request = usage.last_end_on(replica.key);
      subject.due = *time;
    }
  }
  return monitor_.read(subjects);
}

Instant WorkWatch::read_serving(const Usage& usage, Instant due) {
  return read(usage, [this, due](const Replica& replica) {
    return workload_.members.has_ready(replica.key) ? std::optional(due) : std::nullopt;
  });
}

Subject WorkWatch::subject_of(const Replica& replica) const {
  Subject subject{.replica = replica};
  for (const Member* member : workload_.members.all()) {
    const MemberState& state = member->state();
    if (const std::optional<SocketAddress> address = state.address_of(replica.key)) {
      subject.address = subject.address.value_or(*address);
      subject.addresses[state.settings->name] = *address;
    }
  }
  return subject;
}

const Replica* WorkWatch::busy_replica() const {
  const auto& replicas = workload_.observed().replicas;
  const auto busy = std::ranges::find_if(replicas, [this](const Replica& replica) {
    return monitor_.busy_reading(replica.key) != nullptr;
  });
  return busy == replicas.end() ? nullptr : &*busy;
}

bool WorkWatch::only_unreadable() const {
  return monitor_.any_busy() && std::ranges::none_of(replicas_, [this](const std::string& replica) {
           const Reading* reading = monitor_.busy_reading(replica);
           return reading != nullptr && reading->verdict == Reading::Verdict::busy;
         });
}

Instant WorkWatch::protected_until(const Replica& replica) const {
  if (monitor_.busy_reading(replica.key) != nullptr) {
    return end_of_time;
  }
  const std::optional<Instant> last_busy = monitor_.last_busy(replica.key);
  return last_busy ? after(*last_busy, workload_.policy.scale.retention) : Instant{};
}

}  // namespace rouse::activator
