#include "activator/drivers/kubernetes/jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "activator/drivers/kubernetes/watch_health.h"
#include "base/log/log.h"
#include "config/cluster/workloads/outline.h"
#include "kube/cluster.h"
#include "kube/jobs.h"
#include "kube/values.h"

namespace rouse::activator {
namespace {

// The CronJob controller has a watch of its own, and may start a Job until that shows a suspension.
constexpr Duration last_job_wait = 2s;
constexpr Duration first_rewrite_pause = 250ms;
constexpr Duration longest_rewrite_pause = 5min;

class KubernetesJobs final : public JobControl {
  using CronJob = kube::CronJob;

 public:
  KubernetesJobs(kube::Cluster& cluster, Clock& clock, const std::string& namespace_name)
      : cluster_(cluster),
        clock_(clock),
        namespace_name_(namespace_name),
        jobs_(cluster.watches.store<kube::Job>(kube::resources::jobs, namespace_name),
              namespace_name, kube::everything(), [this] { refresh_timer_.start_soon(); }),
        cron_jobs_(cluster.watches.store<CronJob>(kube::resources::cron_jobs, namespace_name),
                   namespace_name, kube::everything(), [this] { refresh_timer_.start_soon(); }) {
    refresh_timer_.start_soon();
  }

  void wish(Wish wanted) override {
    if (std::exchange(wish_, wanted) == wanted) {
      return;
    }
    for (auto& [uid, writes] : writes_) {
      writes = {.version = writes.version};
    }
    refresh();
  }

 private:
  // To one CronJob. Each waits longer than the last, whether that failed or was undone.
  struct Writes {
    std::string version;  // That the last one gave it, until the watch shows that.
    std::optional<kube::Error> error{};
    Instant not_before{};
    Duration pause = first_rewrite_pause;
  };

  void refresh() {
    WatchHealth health;
    health.add(jobs_.watch());
    health.add(cron_jobs_.watch());
    ObservedJobs next{.synced = observed().synced || health.synced,
                      .stale = health.stale,
                      .settled = health.synced && !call_};
    const std::vector<const CronJob*> cron_jobs = cron_jobs_.objects();
    add_running(cron_jobs, next);
    add_suspended(cron_jobs, next);
    Instant review_at = health.synced ? reconcile(cron_jobs, next) : end_of_time;
    if (wish_ == Wish::suspended && clock_.now() < last_job_by_) {
      next.settled = false;
      review_at = std::min(review_at, last_job_by_);
    }
    review_timer_.start_at(review_at);
    if (!health.refusals.empty()) {
      next.obstacle = health.refusals.front();
      warn_once("it stays awake, since a Job may be running", next.obstacle);
    } else if (!health.outage.empty()) {
      next.obstacle = health.outage;
    }
    publish(std::move(next));
  }

  void add_running(const std::vector<const CronJob*>& cron_jobs, ObservedJobs& next) const {
    std::set<std::string> left_out;
    for (const CronJob* cron_job : cron_jobs) {
      if (config::is_switched_off(cron_job->annotations)) {
        left_out.insert(cron_job->name);
      }
    }
    for (const kube::Job* job : jobs_.objects()) {
      if (job->running && !config::is_switched_off(job->annotations) &&
          !left_out.contains(job->cron_job)) {
        next.running.push_back(job->name);
      }
    }
  }

  void add_suspended(const std::vector<const CronJob*>& cron_jobs, ObservedJobs& next) {
    for (const CronJob* cron_job : cron_jobs) {
      if (cron_job->state == CronJob::State::suspended_by_rouse) {
        next.suspended.push_back(cron_job->name);
      }
    }
    if (!std::ranges::includes(observed().suspended, next.suspended)) {
      last_job_by_ = clock_.now() + last_job_wait;
    }
  }

  // One write at a time, so that many CronJobs cannot get in the way of a wake. Returns when the
  // next one that has to wait is due.
  Instant reconcile(const std::vector<const CronJob*>& cron_jobs, ObservedJobs& next) {
    Instant review_at = end_of_time;
    std::map<std::string, Writes> kept;
    for (const CronJob* cron_job : cron_jobs) {
      kept.insert(writes_.extract(cron_job->uid));
      Writes& writes = kept[cron_job->uid];
      if (kube::is_newer(writes.version, cron_job->version)) {
        next.settled = false;  // The watch has yet to show the last write.
        continue;
      }
      writes.version.clear();
      if (needs_write(*cron_job)) {
        if (!call_ && clock_.now() >= writes.not_before) {
          write(*cron_job, writes);
        }
        review_at = call_ ? review_at : std::min(review_at, writes.not_before);
        add_outcome(*cron_job, writes, next);
      } else if (should_sleep(*cron_job) && cron_job->state == CronJob::State::active) {
        next.obstacle = fmt::format("someone else has resumed CronJob {}", cron_job->name);
      }
    }
    writes_ = std::move(kept);
    return review_at;
  }

  [[nodiscard]] bool should_sleep(const CronJob& cron_job) const {
    return wish_ == Wish::suspended && !cron_job.terminating &&
           !config::is_switched_off(cron_job.annotations);
  }

  // One that is active and still marked has been resumed by someone else, who has the last word.
  [[nodiscard]] bool needs_write(const CronJob& cron_job) const {
    if (should_sleep(cron_job)) {
      return cron_job.state == CronJob::State::active && !cron_job.marked;
    }
    return wish_ != Wish::none && cron_job.marked && !cron_job.terminating;
  }

  static void add_outcome(const CronJob& cron_job, const Writes& writes, ObservedJobs& next) {
    next.settled = next.settled && writes.error && writes.error->refusal();
    if (writes.error && writes.error->status != 409) {
      next.obstacle = fmt::format("CronJob {} cannot be {}: {}", cron_job.name,
                                  cron_job.marked ? "resumed" : "suspended", writes.error->message);
    }
  }

  void write(const CronJob& cron_job, Writes& writes) {
    writes.not_before = clock_.now() + writes.pause;
    writes.pause = std::min(writes.pause * 2, longest_rewrite_pause);
    if (should_sleep(cron_job)) {
      send(cron_job, cron_job.suspend(),
           kube::Event{.reason = "Suspended", .message = "Its environment is going to sleep."});
    } else if (cron_job.state == CronJob::State::suspended_by_rouse) {
      resume(cron_job);
    } else {
      send(cron_job, cron_job.release(), std::nullopt);
    }
  }

  void resume(const CronJob& cron_job) {
    auto then = [this, latest = cron_job](const kube::Reply& reply) mutable {
      if (!reply.error) {
        latest.version = reply.body["metadata"]["resourceVersion"].text();
      } else if (reply.error->status == 403) {
        // One late run does less harm than none ever again.
        warn_once("a CronJob that is resumed makes up for its last missed run",
                  reply.error->message);
      } else {
        end_write(latest, reply);
        return;
      }
      send(
          latest, latest.release(),
          kube::Event{.reason = "Resumed", .message = "It no longer sleeps with its environment."});
    };
    call_ = cluster_.client.send(cron_job.skip_runs_until(std::chrono::system_clock::now()),
                                 std::move(then));
  }

  void send(const CronJob& cron_job, kube::Request request, std::optional<kube::Event> event) {
    auto then = [this, cron_job, news = std::move(event)](const kube::Reply& reply) {
      if (!reply.error && news) {
        cluster_.events.record({.api_version = kube::resources::cron_jobs.api_version(),
                                .kind = kube::resources::cron_jobs.kind,
                                .namespace_name = namespace_name_,
                                .name = cron_job.name,
                                .uid = cron_job.uid},
                               *news);
      }
      end_write(cron_job, reply);
    };
    call_ = cluster_.client.send(std::move(request), std::move(then));
  }

  void end_write(const CronJob& cron_job, const kube::Reply& reply) {
    Writes& writes = writes_[cron_job.uid];
    writes.error = reply.error;
    if (!reply.error) {
      writes.version = reply.body["metadata"]["resourceVersion"].text();
    } else if (reply.error->status == 403) {
      warn_once("its CronJobs are left as they are", reply.error->message);
    }
    refresh_timer_.start_soon();
    call_ = {};
  }

  void warn_once(std::string loss, const std::string& cause) {
    if (const auto [logged, added] = losses_logged_.insert(std::move(loss)); added) {
      Log(namespace_name_).warn("{}: {}", *logged, cause);
    }
  }

  kube::Cluster& cluster_;
  Clock& clock_;
  std::string namespace_name_;
  // Many events of one read cost one refresh.
  Timer refresh_timer_{cluster_.client.loop(), [this] { refresh(); }};
  Timer review_timer_{clock_, [this] { refresh(); }};
  kube::Store<kube::Job>::Selection jobs_;
  kube::Store<CronJob>::Selection cron_jobs_;
  Wish wish_ = Wish::none;
  Instant last_job_by_;
  std::map<std::string, Writes> writes_;  // By uid.
  kube::Client::Call call_;
  std::set<std::string> losses_logged_;
};

}  // namespace

std::unique_ptr<JobControl> open_jobs(kube::Cluster& cluster, Clock& clock,
                                      const std::string& namespace_name) {
  return std::make_unique<KubernetesJobs>(cluster, clock, namespace_name);
}

}  // namespace rouse::activator
