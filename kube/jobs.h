#pragma once

#include <cstdint>
#include <string>

#include "base/time/time.h"
#include "kube/annotations.h"
#include "kube/json.h"
#include "kube/request.h"
#include "kube/resource.h"

namespace rouse::kube {

struct Job {
  std::string name;
  Annotations annotations;  // rouse's own, without their prefix.
  std::string cron_job;     // The name of the one that made it, if any.
  bool running = false;     // It has pods at work, or is about to make some.

  static Job parse(const Json& json);
  bool operator==(const Job&) const = default;
};

struct CronJob {
  // Says that rouse has suspended it. Its value is a stored format: {"version":1}, with
  // "applied":true if the manifest that kubectl had last applied said `suspend: true` even then.
  static constexpr const char* mark_annotation = "rouse/suspended";

  enum class State : uint8_t {
    active,
    suspended_by_rouse,
    suspended_by_owner,  // Before rouse came to it, or as well as rouse.
  };

  std::string name;
  std::string namespace_name;
  std::string uid;
  std::string version;
  Annotations annotations;  // rouse's own, without their prefix.
  bool terminating = false;

  State state = State::active;
  bool marked = false;
  bool applied_suspended = false;  // The manifest that kubectl last applied says `suspend: true`.
  // Applying nothing takes the mark off, and leaves it suspended only if its owner wants that.
  bool releasable = false;

  static CronJob parse(const Json& json);

  // Each of these is refused if the object has changed since `version`.
  [[nodiscard]] Request suspend() const;
  // Once resumed, its controller would start the last run that was due after lastScheduleTime.
  [[nodiscard]] Request skip_runs_until(WallTime time) const;
  // Takes the mark off, and resumes it if only rouse has it suspended.
  [[nodiscard]] Request release() const;

  bool operator==(const CronJob&) const = default;
};

namespace resources {
inline const Resource jobs{.group = "batch", .version = "v1", .plural = "jobs", .kind = "Job"};
inline const Resource cron_jobs{
    .group = "batch", .version = "v1", .plural = "cronjobs", .kind = "CronJob"};
}  // namespace resources

}  // namespace rouse::kube
