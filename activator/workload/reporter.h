#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "activator/workload/waker.h"

namespace rouse::activator {

// For how long a workload keeps its environment awake, and why.
struct Outlook {
  Instant idle_at;
  std::string cause;  // A clause that names the workload. Empty if it is at a size of 0.
};

// Tells how a workload stands, in its status and its warnings. It can change none of what it reads.
class Reporter : NonCopyable {
 public:
  struct Parts {
    const WorkloadState& workload;
    const WorkWatch& work;
    const Drain& drain;
    const PoolMember& pool;
    const Sizer& sizer;
    const Waker& waker;
  };

  // `make_checks` must outlive this.
  Reporter(const Parts& parts, const MakeChecks& make_checks)
      : parts_(parts), make_checks_(make_checks) {}

  // `usage` is that of all the workload's services here.
  void add_to(Status& status, const Usage& usage, Audience audience);
  Outlook outlook(const Usage& usage, Audience audience);
  // The warnings that have begun to hold since the last call.
  std::vector<Event> new_warnings();
  // Whether a busy check has yet to answer, its own or the workload's.
  [[nodiscard]] bool reading() const {
    return parts_.work.monitor().reading() || (preview_ && preview_->monitor().reading());
  }
  // For when all replicas are stopped: logs each whose latest reading is busy.
  void warn_of_lost_work() const;

 private:
  // Busy checks of its own, for a person. What they read keeps nothing awake.
  class Preview : NonCopyable {
   public:
    Preview(const WorkloadState& workload, const MakeChecks& make_checks);

    void refresh();
    [[nodiscard]] const BusyMonitor& monitor() const { return work_.monitor(); }

   private:
    void read();

    const WorkloadState& workload_;
    WorkWatch work_;
    Instant asked_at_;
    Timer timer_;
  };

  void refresh_preview(Audience audience);
  void add_readings(Status& status, Audience audience);
  [[nodiscard]] const Reading* busy_reading(const std::string& replica) const;
  void add_forecast(Status& status, const Usage& usage) const;
  [[nodiscard]] std::vector<Event> warnings() const;
  [[nodiscard]] std::string conflicting_manager() const;

  Parts parts_;
  const MakeChecks& make_checks_;
  std::unique_ptr<Preview> preview_;
  std::set<std::string> warned_;  // By Event::reason.
};

}  // namespace rouse::activator
