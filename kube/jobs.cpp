#include "kube/jobs.h"

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>
#include <utility>

#include "kube/json_text.h"

namespace rouse::kube {
namespace {

constexpr const char* suspension_manager = "rouse";

// Whom managedFields name for the mark, and for `spec.suspend`.
struct SuspensionManagers {
  bool rouse_has_mark = false;
  bool another_has_mark = false;
  // One that has written the mark too has only made a copy of the object.
  bool another_suspends = false;
};

SuspensionManagers suspension_managers(const Json& metadata) {
  SuspensionManagers managers;
  for (const Json& entry : metadata["managedFields"].items()) {
    const Json fields = entry["fieldsV1"];
    const bool has_mark = static_cast<bool>(
        fields["f:metadata"]["f:annotations"][std::string("f:") + CronJob::mark_annotation]);
    if (entry["manager"].text() == suspension_manager && entry["operation"].text() == "Apply") {
      managers.rouse_has_mark = has_mark;
    } else if (has_mark) {
      managers.another_has_mark = true;
    } else if (fields["f:spec"]["f:suspend"]) {
      managers.another_suspends = true;
    }
  }
  return managers;
}

// A client-side apply of a value that the field already has leaves no other trace.
bool last_applied_suspends(const Json& metadata) {
  const Json manifest = Json::parse(
      metadata["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].text());
  return manifest["spec"]["suspend"].flag() == true &&
         !manifest["metadata"]["annotations"][CronJob::mark_annotation];
}

Request cron_job_write(const CronJob& cron_job, Request::Verb verb, nlohmann::json body) {
  Request request{.verb = verb,
                  .resource = resources::cron_jobs,
                  .namespace_name = cron_job.namespace_name,
                  .name = cron_job.name};
  body["metadata"]["resourceVersion"] = cron_job.version;
  if (verb == Request::Verb::apply) {
    request.query = {{"fieldManager", suspension_manager}, {"force", "true"}};
    body["apiVersion"] = request.resource.api_version();
    body["kind"] = request.resource.kind;
    body["metadata"]["name"] = cron_job.name;
    body["metadata"]["uid"] = cron_job.uid;  // Or else it would be made anew if it has gone.
  }
  request.body = json_text(body);
  return request;
}

}  // namespace

Job Job::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json spec = json["spec"];
  const bool ended =
      std::ranges::any_of(json["status"]["conditions"].items(), [](const Json& each) {
        const std::string type = each["type"].text();
        return (type == "Complete" || type == "Failed") && each["status"].text() == "True";
      });
  const bool paused = spec["suspend"].flag() == true || spec["parallelism"].number() == 0U;
  Job job{.name = metadata["name"].text(),
          .annotations = own_annotations_of(metadata),
          .running = !ended && !paused && !metadata["deletionTimestamp"]};
  for (const Json& owner : metadata["ownerReferences"].items()) {
    if (owner["kind"].text() == resources::cron_jobs.kind) {
      job.cron_job = owner["name"].text();
    }
  }
  return job;
}

CronJob CronJob::parse(const Json& json) {
  const Json metadata = json["metadata"];
  const Json mark = Json::parse(metadata["annotations"][mark_annotation].text());
  CronJob cron_job{.name = metadata["name"].text(),
                   .namespace_name = metadata["namespace"].text(),
                   .uid = metadata["uid"].text(),
                   .version = metadata["resourceVersion"].text(),
                   .annotations = own_annotations_of(metadata),
                   .terminating = static_cast<bool>(metadata["deletionTimestamp"]),
                   .marked = mark["version"].number() == 1U,
                   .applied_suspended = last_applied_suspends(metadata)};
  const SuspensionManagers managers = suspension_managers(metadata);
  cron_job.releasable = managers.rouse_has_mark && !managers.another_has_mark;
  if (json["spec"]["suspend"].flag() != true) {
    return cron_job;
  }
  const bool applied_since = cron_job.applied_suspended && mark["applied"].flag() != true;
  cron_job.state = cron_job.marked && !managers.another_suspends && !applied_since
                       ? State::suspended_by_rouse
                       : State::suspended_by_owner;
  cron_job.releasable = cron_job.releasable && (managers.another_suspends || !applied_since);
  return cron_job;
}

// By a server-side apply, since only that lets rouse give the field up again. After a patch it
// would stay rouse's, and the owner's next apply of `suspend` would fail with a conflict.
Request CronJob::suspend() const {
  nlohmann::json body;
  body["metadata"]["annotations"][mark_annotation] =
      applied_suspended ? R"({"version":1,"applied":true})" : R"({"version":1})";
  body["spec"]["suspend"] = true;
  return cron_job_write(*this, Request::Verb::apply, std::move(body));
}

Request CronJob::skip_runs_until(WallTime time) const {
  nlohmann::json body;
  body["status"]["lastScheduleTime"] = timestamp(std::chrono::floor<std::chrono::seconds>(time));
  Request request = cron_job_write(*this, Request::Verb::patch, std::move(body));
  request.subresource = "status";
  return request;
}

Request CronJob::release() const {
  if (releasable) {
    return cron_job_write(*this, Request::Verb::apply, {});
  }
  nlohmann::json body;
  body["metadata"]["annotations"][mark_annotation] = nullptr;
  if (state == State::suspended_by_rouse) {
    body["spec"]["suspend"] = false;
  }
  return cron_job_write(*this, Request::Verb::patch, std::move(body));
}

}  // namespace rouse::kube
