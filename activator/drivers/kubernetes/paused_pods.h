#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "activator/drivers/scale_target.h"
#include "base/time/time.h"
#include "kube/objects.h"

namespace rouse::activator {

// The pods whose readiness probe may have failed only because they were paused. The kubelet probes
// on, and does not notice a resume until its next turn.
class PausedPods {
 public:
  // A pod that is unready for this long after its resume has another cause.
  static constexpr Duration longest_recovery = 1min;

  // Returns their UIDs.
  std::set<std::string> sync(Instant now, const std::optional<DozeRecord>& record,
                             const std::vector<const kube::Pod*>& pods) {
    std::map<std::string, Instant> next;
    std::set<std::string> uids;
    for (const kube::Pod* pod : pods) {
      const auto known = until_.find(pod->uid);
      if (record && record->replicas.contains(pod->uid)) {
        next[pod->uid] = end_of_time;
      } else if (known != until_.end() && !pod->ready && now < known->second) {
        next[pod->uid] = std::min(known->second, now + longest_recovery);
      } else {
        continue;
      }
      uids.insert(pod->uid);
    }
    until_.swap(next);
    return uids;
  }

  [[nodiscard]] Instant review_at() const {
    Instant next = end_of_time;
    for (const auto& [uid, until] : until_) {
      next = std::min(next, until);
    }
    return next;
  }

 private:
  std::map<std::string, Instant> until_;
};

}  // namespace rouse::activator
