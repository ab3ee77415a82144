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
    auto known = before.extract(wanted->name);
    std::unique_ptr<Registration> service =
        known ? std::move(known.mapped()) : reinstate(wanted->name);
    if (service) {
      service->configure(wanted);
    } else {
      service = std::make_unique<Registration>(wanted, context_);
    }
    services_[wanted->name] = std::move(service);
  }
  for (const auto& wanted : settings) {
    std::vector<Service*> needs(wanted->needs.size());
    std::ranges::transform(wanted->needs, needs.begin(), [this](const std::string& name) {
      return &services_.at(name)->service();
    });
    find(wanted->name)->set_needs(needs);
  }
  for (auto& [name, service] : before) {
    const auto place = retiring_.insert(retiring_.end(), std::move(service));
    (*place)->retire([this, place] { retiring_.erase(place); });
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

std::vector<Service*> Registry::all() const {
  std::vector<Service*> found;
  found.reserve(services_.size());
  for (const auto& [name, service] : services_) {
    found.push_back(&service->service());
  }
  for (const auto& service : retiring_) {
    if (service->service().state().tenure != Tenure::gone) {
      found.push_back(&service->service());
    }
  }
  return found;
}

void Registry::inspect(Audience audience, std::function<void(std::vector<Status>)> callback) const {
  struct Round {
    std::vector<Status> statuses;
    size_t awaited;
    std::function<void(std::vector<Status>)> callback;
  };
  if (services_.empty()) {
    callback({});
    return;
  }
  const auto round = std::make_shared<Round>(
      Round{std::vector<Status>(services_.size()), services_.size(), std::move(callback)});
  for (size_t place = 0; const auto& [name, service] : services_) {
    service->service().inspect(audience, [round, place = place++](Status status) {
      round->statuses[place] = std::move(status);
      if (--round->awaited == 0) {
        std::exchange(round->callback, nullptr)(std::move(round->statuses));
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
  return std::ranges::all_of(services_, [](const auto& entry) {
    return entry.second->service().workload().state().synced();
  });
}

void Registry::shut_down(bool force) {
  for (const auto& [name, service] : services_) {
    service->shut_down(force);
  }
  for (const auto& service : retiring_) {
    service->shut_down(force);
  }
}

bool Registry::awaits_work() const {
  return any_workload([](const Workload& workload) {
    return workload.state().traits().ends_with_rouse && workload.state().size() > 0;
  });
}

bool Registry::delays_exit() const { return any_workload(&Workload::delays_exit); }

bool Registry::any_workload(const std::function<bool(const Workload&)>& predicate) const {
  const auto holds = [&predicate](const auto& entry) {
    return predicate(entry->service().workload());
  };
  return std::ranges::any_of(retiring_, holds) ||
         std::ranges::any_of(services_ | std::views::values, holds);
}

}  // namespace rouse::activator
