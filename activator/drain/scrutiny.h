#pragma once

#include <cstdint>

#include "activator/drain/motive.h"
#include "activator/drain/work_watch.h"

namespace rouse::activator {

// Which of a workload's busy checks can keep a replica from a drain.
class Scrutiny : NonCopyable {
 public:
  enum class Level : uint8_t { none, readable_checks, full };

  Scrutiny(const WorkloadState& workload, const Motive& motive, WorkWatch& work)
      : workload_(workload), motive_(motive), work_(work) {}

  void sync();
  void absorb(const Usage& usage);
  // An exit waits only for so long for checks that cannot be read.
  void limit_blindness(Duration limit);

  [[nodiscard]] Level level() const;
  // As far as is known here, no replica has ever had a request.
  [[nodiscard]] bool seems_unused() const;
  [[nodiscard]] bool finds_work() const;
  [[nodiscard]] bool cleared(const Replica& replica, Instant last_request, Level checks) const;
  [[nodiscard]] bool serving_replicas_read_idle() const;

 private:
  [[nodiscard]] bool wake_has_failed() const;

  const WorkloadState& workload_;
  const Motive& motive_;
  WorkWatch& work_;
  Instant seems_unused_since_ = end_of_time;
  bool used_after_all_ = false;
  Instant blind_until_ = end_of_time;
};

}  // namespace rouse::activator
