#include "certs/acme/manager.h"

#include <algorithm>
#include <utility>

#include "base/log/log.h"
#include "certs/acme/managed_host.h"

namespace rouse::certs::acme {

Manager::Manager(Io& io, Certificates& certificates, Challenges& challenges)
    : io_(io),
      certificates_(certificates),
      challenges_(challenges),
      soon_(io.clock(), [this] { reconcile(); }) {}

Manager::~Manager() = default;

void Manager::configure(std::shared_ptr<const Plan> plan) {
  const auto earlier =
      std::exchange(plan_, plan ? std::move(plan) : std::make_shared<const Plan>());
  for (const std::string& note : plan_->notes) {
    if (!earlier->notes.contains(note)) {
      Log().warn("{}", note);
    }
  }
  std::erase_if(hosts_, [this](const auto& each) { return !plan_->subjects.contains(each.first); });
  for (const Subject& subject : plan_->subjects) {
    if (auto& host = hosts_[subject]) {
      host->shorten_backoff();
    } else {
      host = std::make_unique<ManagedHost>(io_, challenges_, Store(plan_->store, subject.directory),
                                           subject, [this] { soon_.start_soon(); });
    }
  }
  reconcile();
}

void Manager::stop() {
  stopped_ = true;
  for (const auto& [subject, host] : hosts_) {
    host->abandon();
  }
  reconcile();
}

void Manager::reconcile() {
  const WallTime now = io_.wall_time();
  for (const auto& [subject, host] : hosts_) {
    host->follow_clock(now);
  }
  std::map<std::string, CaState> cas = ca_states();
  std::map<Subject, Certificates::Entry> entries;
  WallTime alarm = WallTime::max();
  for (const auto& [subject, host] : hosts_) {
    CaState& ca = cas[subject.directory];
    const WallTime next = stopped_ ? WallTime::max() : std::max(host->due(), ca.paused_until);
    // The first order goes alone until it has the account, which also shows that the CA is up.
    const size_t most = ca.account.empty() ? 1 : most_orders_at_once;
    if (host->idle() && next > now) {
      alarm = std::min(alarm, next);
    } else if (host->idle() && ca.renewing < most) {
      ++ca.renewing;
      host->renew(plan_->cas.at(subject.directory), plan_->challenges, ca.account);
    }
    entries.emplace_hint(entries.end(), subject, host->entry(now, next));
  }
  certificates_.replace(std::move(entries));
  alarm_ =
      alarm == WallTime::max() ? nullptr : io_.set_alarm(alarm, [this] { soon_.start_soon(); });
}

std::map<std::string, Manager::CaState> Manager::ca_states() const {
  std::map<std::string, CaState> cas;
  for (const auto& [subject, host] : hosts_) {
    CaState& ca = cas[subject.directory];
    ca.renewing += host->renewing() ? 1U : 0U;
    ca.paused_until = std::max(ca.paused_until, host->ca_paused_until());
    if (ca.account.empty()) {
      ca.account = host->account();
    }
  }
  return cas;
}

std::vector<Status> Manager::statuses() const {
  const WallTime now = io_.wall_time();
  const std::map<std::string, CaState> cas = ca_states();
  std::vector<Status> all;
  all.reserve(hosts_.size());
  for (const auto& [subject, host] : hosts_) {
    all.push_back(host->status(now, std::max(host->due(), cas.at(subject.directory).paused_until)));
  }
  return all;
}

}  // namespace rouse::certs::acme
