#include "activator/senders.h"

#include <tuple>
#include <utility>

#include "activator/gather.h"
#include "activator/service.h"

namespace rouse::activator {
namespace {

constexpr Duration shared_load_life = 2s;
constexpr Duration renewal_interval = 2s;
constexpr Duration release_retry = 250ms;
constexpr size_t most_copies_remembered = 100'000;

// A shrink could take a copy that this replica's watch has yet to show, with all that it is doing.
Usage doubting_strangers(Usage usage, const std::set<std::string>& seen) {
  const auto strange = [&seen](const auto& backend) { return !seen.contains(backend.first); };
  if (usage.doubt.empty() && std::ranges::any_of(usage.backends, strange)) {
    usage.doubt = "another replica has a backend that this one does not see";
  }
  return usage;
}

}  // namespace

Senders::Senders(Clock& clock, std::string workload, Replicas* replicas,
                 std::function<void()> on_change)
    : clock_(clock),
      workload_(std::move(workload)),
      replicas_(replicas),
      on_change_(std::move(on_change)),
      reminder_(clock, [this] { remind_replicas(); }),
      lapse_(clock, [this] { enforce_impositions({}); }),
      amnesty_(clock, [this] {
        in_force_.gone.clear();
        tell_services();
      }) {}

void Senders::add(Service& service) {
  services_.push_back(&service);
  ++epoch_;
  sort();
}

void Senders::remove(Service& service) {
  std::erase(services_, &service);
  ++epoch_;
}

// Those that ask for scaling first; of those the file's, and then the oldest.
void Senders::sort() {
  std::ranges::sort(services_, {}, [](const Service* service) {
    const config::Service& settings = service->settings();
    return std::tuple(!service->asks_for_scaling(),
                      settings.tenancy ? std::string_view(settings.tenancy->created) : "",
                      std::string_view(settings.name));
  });
}

Driver& Senders::driver() const { return services_.front()->driver(); }

bool Senders::resizing() const {
  return any([](const Service* service) { return service->report().resizing; });
}

std::string Senders::keeper() const {
  for (const Service* service : services_) {
    if (std::string keeper = service->keeper(); !keeper.empty()) {
      return keeper;
    }
  }
  return {};
}

std::optional<Instant> Senders::scheduled_until() const {
  std::optional<Instant> until;
  for (const Service* service : services_) {
    until = std::max(until, service->schedule().closes_at());
  }
  return until;
}

Load Senders::load() const {
  Load total;
  for (const Service* service : services_) {
    total.add(service->load());
  }
  for (const auto& [replica, shared] : loads_) {
    if (clock_.now() < shared.time + shared_load_life) {
      total.add(shared.load);
    }
  }
  return total;
}

void Senders::take_load(const std::string& replica, const Load& load) {
  const Instant now = clock_.now();
  std::erase_if(loads_,
                [now](const auto& entry) { return now >= entry.second.time + shared_load_life; });
  loads_[replica] = {.time = now, .load = load};
}

void Senders::withdraw(const Withdrawal& withdrawal) {
  const bool releases = !withdrawal.all_but;
  own_ = withdrawal;
  enforce(withdrawal);
  if (replicas_ != nullptr) {
    released_at_ = clock_.now();
    reminder_.start(releases ? 0s : renewal_interval);
  }
}

void Senders::impose(const std::string& replica, const Withdrawal& withdrawal) {
  // While a Lease changes hands, the shrink that this replica began must be seen through.
  if (own_.all_but) {
    return;
  }
  if (withdrawal.all_but) {
    impositions_[replica] = {.all_but = *withdrawal.all_but,
                             .lapses = clock_.now() + withdrawal_life};
  } else {
    impositions_.erase(replica);
  }
  enforce_impositions(withdrawal.gone);
}

void Senders::enforce_impositions(const std::set<std::string>& gone) {
  const Instant now = clock_.now();
  std::erase_if(impositions_, [now](const auto& entry) { return now >= entry.second.lapses; });
  Withdrawal all{.gone = gone};
  Instant next_lapse = end_of_time;
  for (const auto& entry : impositions_) {
    const Imposition& imposition = entry.second;
    std::set<std::string> staying = all.all_but.value_or(imposition.all_but);
    std::erase_if(staying, [&](const auto& copy) { return !imposition.all_but.contains(copy); });
    all.all_but = std::move(staying);
    next_lapse = std::min(next_lapse, imposition.lapses);
  }
  lapse_.start_at(next_lapse);
  enforce(all);
  on_change_();
}

void Senders::enforce(const Withdrawal& withdrawal) {
  Withdrawal next = withdrawal;
  next.gone.insert(in_force_.gone.begin(), in_force_.gone.end());
  if (next == in_force_) {
    return;
  }
  // What a watch still lists after so long has been reprieved, as a StatefulSet's pod can be.
  if (next.gone != in_force_.gone) {
    amnesty_.start(withdrawal_life);
  }
  in_force_ = std::move(next);
  tell_services();
}

void Senders::tell_services() {
  ++epoch_;
  for (Service* service : services_) {
    service->follow_workload();
  }
}

void Senders::follow_copies() {
  forget_the_gone();
  if (replicas_ == nullptr) {
    return;
  }
  if (report().stopping == 0 || seen_->size() > most_copies_remembered) {
    seen_->clear();
  }
  for (const Copy& copy : report().copies) {
    if (copy.running) {  // No busy check would be read for any other.
      seen_->insert(copy.key);
    } else {
      seen_->erase(copy.key);
    }
  }
  for (const Service* service : services_) {
    for (const Instance& instance : service->report().instances) {
      seen_->insert(instance.copy_key());
    }
  }
}

void Senders::forget_the_gone() {
  std::erase_if(in_force_.gone, [this](const std::string& copy) {
    return !any([&copy](const Service* service) { return service->lists(copy); });
  });
  if (in_force_.gone.empty()) {
    amnesty_.stop();
  }
}

// A withdrawal is renewed for as long as it lasts, and its end repeated until all have heard.
void Senders::remind_replicas() {
  if (own_.all_but) {
    reminder_.start(renewal_interval);
  }
  replicas_->survey(workload_, own_, lifeline_.guard([this, told = own_](const Usage& usage) {
    if (own_.all_but || own_ != told) {
      return;
    }
    if (!usage.doubt.empty() && clock_.now() < released_at_ + withdrawal_life) {
      reminder_.start(release_retry);
    } else {
      own_ = {};
    }
  }));
}

void Senders::survey(std::function<void(const Usage&)> callback) {
  const auto take = gather(replicas_ != nullptr ? 2 : 1, std::move(callback));
  survey_here(take);
  if (replicas_ != nullptr) {
    replicas_->survey(workload_, own_, [take, seen = seen_](const Usage& usage) {
      take(doubting_strangers(usage, *seen));
    });
  }
}

void Senders::survey_here(std::function<void(const Usage&)> callback) const {
  const auto take = gather(services_.size() + 1, std::move(callback));
  take({.last_end = untraced_end_, .last_end_unlisted = untraced_end_});
  for (Service* service : services_) {
    service->survey(take);
  }
}

}  // namespace rouse::activator
