#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/memory/block_pool.h"
#include "base/text/stable_hash.h"

namespace rouse::proxy {

// What its filters have decided for a request. What it points to is theirs.
struct Dispatch {
  // Where an affinity cookie says that the client has been, by the stable_hash() of each.
  struct Stay {
    uint32_t service = 0;
    uint32_t replica = 0;  // 0 if it has only waited for the service.
  };

  std::string_view service;  // At first the route's.
  uint64_t max_body = 0;     // For a body of unknown length. 0 is no limit.
  std::span<const Stay> stays;
  // The services that are to get a copy.
  std::vector<std::string_view, PoolAllocator<std::string_view>> mirrors;
  // Fields that a filter vouches for in the head, and that a client could forge as trailers.
  std::vector<std::string_view, PoolAllocator<std::string_view>> banned_trailers;
  // Filled in later: the replica that the client should come back to, once it has been given one.
  uint32_t replica = 0;

  [[nodiscard]] const Stay* stay_with(std::string_view name) const {
    const auto found =
        stays.empty() ? stays.end() : std::ranges::find(stays, stable_hash(name), &Stay::service);
    return found == stays.end() ? nullptr : &*found;
  }
  // 0 if there is none.
  [[nodiscard]] uint32_t preferred_replica() const {
    const Stay* stay = stay_with(service);
    return stay != nullptr ? stay->replica : 0;
  }
};

}  // namespace rouse::proxy
