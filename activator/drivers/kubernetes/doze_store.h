#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "activator/drivers/scale_target.h"
#include "kube/shared_map.h"

namespace rouse::activator {

// Keeps the record of one workload's paused pods, beside its pin and its last size.
//
// Each doze has keys of its own: "doze-ID" for its pods, and "dozed-ID" while all are paused. So a
// former leader's write that lands late can cause a needless resume, but cannot hide a pause.
class DozeStore {
 public:
  // `on_change` must only schedule work.
  DozeStore(kube::SharedMap& map, const std::string& workload, std::function<void()> on_change)
      : section_(map, workload, std::move(on_change)) {}

  // Several records show as one that is not complete.
  std::optional<DozeRecord> observe();
  // Null erases only what has been observed or stored here.
  void store(const std::optional<DozeRecord>& record);
  // What has been stored may not yet be there for a restarted rouse to find.
  [[nodiscard]] bool storing() const;

 private:
  kube::SharedMap::Section section_;
  std::set<std::string> known_;  // The IDs of those keys.
};

}  // namespace rouse::activator
