#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "activator/drivers/job_control.h"
#include "activator/simulation/world.h"

namespace rouse::activator::simulation {

// An environment's Jobs and its one CronJob, as they truly are.
class Jobs : NonCopyable {
 public:
  struct Job {
    Instant began;
    bool scheduled = false;  // By the CronJob.
  };

  Jobs(World& world, Duration watch_lag) : world_(world), watch_lag_(watch_lag) {}

  // One peer's view of them, which is late.
  std::unique_ptr<JobControl> open(Thread& control);
  // A run of the CronJob is due. Its controller may not have seen a suspension yet.
  void tick();
  void start(bool scheduled, Duration length);

  [[nodiscard]] const std::map<std::string, Job>& running() const { return running_; }
  [[nodiscard]] std::optional<Instant> suspended_at() const { return suspended_at_; }

 private:
  class Control;

  void suspend(bool suspended);
  void tell_watchers() const;

  World& world_;
  Duration watch_lag_;
  std::map<std::string, Job> running_;
  std::optional<Instant> suspended_at_;
  unsigned started_ = 0;
  std::list<std::function<void()>> watchers_;
};

}  // namespace rouse::activator::simulation
