#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "activator/busy/monitor.h"
#include "activator/state/workload_state.h"
#include "config/model/fwd.h"
#include "config/model/protocol.h"

namespace rouse::activator {

using MakeChecks =
    std::function<std::vector<std::unique_ptr<Check>>(const config::Service&, config::Protocol)>;

// The busy checks of all of a workload's services, applied to its replicas.
class WorkWatch : NonCopyable {
 public:
  // `on_news` must only schedule work. `make_checks` must outlive this.
  WorkWatch(const WorkloadState& workload, const MakeChecks& make_checks,
            std::function<void()> on_news)
      : workload_(workload),
        make_checks_(make_checks),
        monitor_(workload.clock, std::move(on_news)) {}

  // Follows the workload's settings and replicas. Tells whether either has changed.
  bool sync();
  // Reads the running replicas that `due` gives a time for, which is as in Subject. Tells when to
  // ask again unless news comes.
  Instant read(const Usage& usage,
               const std::function<std::optional<Instant>(const Replica&)>& due);
  Instant read_serving(const Usage& usage, Instant due);

  [[nodiscard]] const BusyMonitor& monitor() const { return monitor_; }
  [[nodiscard]] const Replica* busy_replica() const;
  // Whether some replica counts as busy, and each only since a check cannot be read.
  [[nodiscard]] bool only_unreadable() const;
  // A replica stays while it is busy, and for a retention after that.
  [[nodiscard]] Instant protected_until(const Replica& replica) const;

 private:
  struct Source {
    WorkloadPolicy::Settings settings;
    config::Protocol protocol = config::Protocol::http1;

    bool operator==(const Source& other) const;
  };

  bool sync_checks();
  [[nodiscard]] Subject subject_of(const Replica& replica) const;

  const WorkloadState& workload_;
  const MakeChecks& make_checks_;
  BusyMonitor monitor_;
  std::vector<Source> sources_;
  std::set<std::string> replicas_;
  bool dozing_ = false;
};

}  // namespace rouse::activator
