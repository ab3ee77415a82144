#include "activator/service/registry.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "activator/workload/workload.h"
#include "config/model/service.h"

namespace rouse::activator {

void Registry::configure_pools(const std::vector<config::Pool>& settings) {
  Pools& pools = context_.workloads.pools;
  Pools before = std::exchange(pools, {});
  for (const config::Pool& wanted : settings) {
    const auto& pool = pools[wanted.name] =
        before.contains(wanted.name)
            ? before[wanted.name]
            : std::make_shared<Pool>(context_.control, wanted, context_.workloads.pool_members);
    pool->configure(wanted);
  }
}

void Registry::configure(const std::vector<std::shared_ptr<const config::Service>>& settings) {
  auto before = std::exchange(services_, {});
  for (const auto& wanted : settings) {
    if (auto known = before.extract(wanted->name)) {
      services_.insert(services_.end(), std::move(known))->second->configure(wanted);
    } else if (std::unique_ptr<Registration> former = reinstate(wanted->name)) {
      services_.emplace(wanted->name, std::move(former)).first->second->configure(wanted);
    } else {
      services_.emplace(wanted->name, std::make_unique<Registration>(wanted, context_));
    }
  }
  for (const auto& wanted : settings) {
    set_needs(*wanted);
  }
  for (auto& [name, service] : before) {
    const auto place = retiring_.insert(retiring_.end(), std::move(service));
    (*place)->retire([this, place] { retiring_.erase(place); });
  }
}

// One with needs is never dormant.
void Registry::set_needs(const config::Service& wanted) const {
  if (Service* service = find_active(wanted.name)) {
    std::vector<Service*> needs(wanted.needs.size());
    std::ranges::transform(wanted.needs, needs.begin(), [this](const std::string& name) {
      return &services_.at(name)->service();
    });
    service->set_needs(needs);
  }
}

// One that comes back finds its backends again, and so starts no second set beside them.
std::unique_ptr<Registration> Registry::reinstate(const std::string& name) {
  const auto place = std::ranges::find_if(retiring_, [&name](const auto& service) {
    return service->service().settings().name == name && service->reinstate();
  });
  if (place == retiring_.end()) {
    return nullptr;
  }
  std::unique_ptr<Registration> service = std::move(*place);
  retiring_.erase(place);
  return service;
}

Service* Registry::find(std::string_view name) const {
  const auto entry = services_.find(name);
  return entry == services_.end() ? nullptr : &entry->second->service();
}

Service* Registry::find_active(std::string_view name) const {
  const auto entry = services_.find(name);
  return entry == services_.end() ? nullptr : entry->second->active();
}

std::vector<Service*> Registry::active() const {
  std::vector<Service*> found;
  for (const auto& [name, service] : services_) {
    if (service->active() != nullptr) {
      found.push_back(service->active());
    }
  }
  for (const auto& service : retiring_) {
    if (service->service().state().tenure != Tenure::gone) {
      found.push_back(&service->service());
    }
  }
  return found;
}

std::vector<std::string> Registry::names() const {
  const auto keys = std::views::keys(services_);
  return {keys.begin(), keys.end()};
}

const Registration* Registry::entry(std::string_view name) const {
  const auto found = services_.find(name);
  return found == services_.end() ? nullptr : found->second.get();
}

void Registry::announce() const {
  for (const auto& [name, service] : services_) {
    service->announce();
  }
}

std::vector<Gates*> Registry::gates() const {
  std::vector<Gates*> found(services_.size());
  std::ranges::transform(services_, found.begin(),
                         [](const auto& entry) { return &entry.second->gates(); });
  return found;
}

void Registry::inspect(Audience audience, std::string_view from, size_t most,
                       std::function<void(Slice)> callback) const {
  struct Round {
    Slice slice;
    size_t awaited = 0;
    std::function<void(Slice)> callback;
  };
  std::vector<const Registration*> chosen;
  const auto round = std::make_shared<Round>();
  for (auto next = services_.lower_bound(from); next != services_.end(); ++next) {
    if (chosen.size() == most) {
      round->slice.next = next->first;
      break;
    }
    chosen.push_back(next->second.get());
  }
  if (chosen.empty()) {
    callback({});
    return;
  }
  round->slice.statuses.resize(chosen.size());
  round->awaited = chosen.size();
  round->callback = std::move(callback);
  for (size_t count = 0; const Registration* service : chosen) {
    service->inspect(audience, [round, place = count++](Status status) {
      round->slice.statuses[place] = std::move(status);
      if (--round->awaited == 0) {
        std::exchange(round->callback, nullptr)(std::move(round->slice));
      }
    });
  }
}

std::vector<PoolStatus> Registry::pools() const {
  std::vector<PoolStatus> all;
  all.reserve(context_.workloads.pools.size());
  for (const auto& [name, pool] : context_.workloads.pools) {
    all.push_back({.settings = pool->settings(), .eviction_attempts = pool->eviction_attempts()});
  }
  return all;
}

bool Registry::synced() const {
  return std::ranges::all_of(services_, [](const auto& entry) { return entry.second->synced(); });
}

void Registry::shut_down(bool force) {
  for (const auto& [name, service] : services_) {
    service->shut_down(force);
  }
  for (const auto& service : retiring_) {
    service->shut_down(force);
  }
}

std::vector<Gates*> Registry::let_go() {
  std::vector<Gates*> all = gates();
  for (const auto& [name, service] : services_) {
    service->let_go();
  }
  for (const auto& service : retiring_) {
    if (service->service().state().tenure != Tenure::gone) {
      service->let_go();
      all.push_back(&service->gates());
    }
  }
  return all;
}

bool Registry::awaits_work() const {
  return any([](const Registration& entry) {
    const Service* service = entry.active();
    return service != nullptr && service->workload().state().traits().ends_with_rouse &&
           service->workload().state().size() > 0;
  });
}

bool Registry::delays_exit() const { return any(&Registration::delays_exit); }

bool Registry::any(const std::function<bool(const Registration&)>& predicate) const {
  const auto holds = [&predicate](const auto& entry) { return predicate(*entry); };
  return std::ranges::any_of(retiring_, holds) ||
         std::ranges::any_of(services_ | std::views::values, holds);
}

}  // namespace rouse::activator
