#include "config/cluster/services/sparse_service.h"

#include <cstddef>
#include <tuple>
#include <utility>

#include "config/model/route_options.h"

namespace rouse::config {
namespace {

// It does not compile if it leaves one out.
auto members_of_service(auto& service) {
  auto& [name, routes, protocol, tls, route_options, driver, scale, doze, hold, ready, timeouts,
         busy, quiet, needs, awake, pool, resources, tenancy, takes_a_share] = service;
  return std::tie(name, routes, protocol, tls, route_options, driver, scale, doze, hold, ready,
                  timeouts, busy, quiet, needs, awake, pool, resources, tenancy, takes_a_share);
}

template <size_t Index = 0>
void list_changed_members(const Service& service, const Service& usual,
                          std::vector<std::function<void(Service&)>>& changes) {
  if constexpr (Index < std::tuple_size_v<decltype(members_of_service(service))>) {
    if (const auto own = members_of_service(service);
        std::get<Index>(own) != std::get<Index>(members_of_service(usual))) {
      changes.emplace_back([value = std::get<Index>(own)](Service& whole) {
        std::get<Index>(members_of_service(whole)) = value;
      });
    }
    list_changed_members<Index + 1>(service, usual, changes);
  }
}

}  // namespace

SparseService::SparseService(const Service& service, SharedValue<Service> usual)
    : usual_(std::move(usual)) {
  list_changed_members(service, *usual_, changes_);
}

Service SparseService::whole() const {
  Service service = *usual_;
  for (const auto& change : changes_) {
    change(service);
  }
  return service;
}

}  // namespace rouse::config
