#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "base/time/time.h"
#include "kube/objects.h"

namespace rouse::config::ports {

// Tells which pods can take a Service's calls back from rouse. Kubernetes' controllers lag, so a
// pod that was scaled away a moment ago is still listed as ready. One that stays so is not such.
class SteadyPods {
 public:
  static constexpr Duration settling_time = 5s;

  // A pod that is not asked about in a round starts anew.
  void begin_round(Instant now) {
    now_ = now;
    earlier_ = std::exchange(steady_at_, {});
  }

  bool has_steady_pod(const kube::EndpointSlice& slice) {
    bool found = false;
    for (const kube::EndpointSlice::Endpoint& endpoint : slice.endpoints) {
      if (endpoint.ready && !endpoint.terminating) {
        const std::string key = endpoint.key();
        steady_at_.insert(earlier_.extract(key));
        found |= steady_at_.try_emplace(key, now_ + settling_time).first->second <= now_;
      }
    }
    return found;
  }

  [[nodiscard]] Instant review_at() const {
    Instant next = end_of_time;
    for (const auto& [key, steady_at] : steady_at_) {
      next = steady_at > now_ ? std::min(next, steady_at) : next;
    }
    return next;
  }

 private:
  Instant now_;
  std::map<std::string, Instant> steady_at_;
  std::map<std::string, Instant> earlier_;
};

}  // namespace rouse::config::ports
