#include "activator/simulation/jobs.h"

#include <utility>

namespace rouse::activator::simulation {
namespace {

constexpr Duration cron_controller_lag = 500ms;
constexpr Duration wait_for_last_job = 2s;  // As docs/reference/environments.md says.

}  // namespace

class Jobs::Control final : public JobControl {
 public:
  Control(Jobs& jobs, Thread& control)
      : jobs_(jobs),
        watch_(control, [this] { look(); }),
        answer_(control, [this] { look(); }),
        review_(control, [this] { refresh(); }),
        watcher_(jobs.watchers_.insert(jobs.watchers_.end(), [this] { look_later(); })) {
    look_later();
  }
  ~Control() override { jobs_.watchers_.erase(watcher_); }

  void wish(Wish wanted) override {
    if (std::exchange(wish_, wanted) != wanted) {
      refresh();
    }
  }

 private:
  void look_later() {
    if (!watch_.running()) {
      watch_.start(jobs_.world_.dice.up_to(jobs_.watch_lag_));
    }
  }

  void look() {
    if (jobs_.suspended_at_ && seen_.suspended.empty()) {
      last_job_by_ = jobs_.world_.now() + wait_for_last_job;
    }
    seen_ = {.synced = true};
    seen_.suspended.assign(jobs_.suspended_at_ ? 1 : 0, "cron");
    for (const auto& [name, job] : jobs_.running_) {
      seen_.running.push_back(name);
    }
    refresh();
  }

  void refresh() {
    World& world = jobs_.world_;
    const bool suspends = wish_ == Wish::suspended;
    if (seen_.synced && wish_ != Wish::none && suspends == seen_.suspended.empty() &&
        !answer_.running()) {
      const Duration way = world.dice.mostly_up_to(10ms, 300ms);
      world.later(way, [&jobs = jobs_, suspends] { jobs.suspend(suspends); });
      answer_.start(way + 1ms);
    }
    const bool waits = suspends && world.now() < last_job_by_;
    review_.start_at(waits ? last_job_by_ : end_of_time);
    seen_.settled = seen_.synced && !answer_.running() && !waits;
    publish(seen_);
  }

  Jobs& jobs_;
  Timer watch_;
  Timer answer_;
  Timer review_;
  std::list<std::function<void()>>::iterator watcher_;
  ObservedJobs seen_;
  Wish wish_ = Wish::none;
  Instant last_job_by_;
};

std::unique_ptr<JobControl> Jobs::open(Thread& control) {
  return std::make_unique<Control>(*this, control);
}

void Jobs::tick() {
  if (!suspended_at_) {
    world_.later(world_.dice.up_to(cron_controller_lag),
                 [this] { start(true, world_.dice.up_to(6s)); });
  }
}

void Jobs::start(bool scheduled, Duration length) {
  const std::string name = fmt::format("job-{}", ++started_);
  world_.note("job starts", "{}{}", name, scheduled ? ", by its schedule" : "");
  running_[name] = {.began = world_.now(), .scheduled = scheduled};
  tell_watchers();
  world_.later(length, [this, name] {
    world_.note("job ends", "{}", name);
    running_.erase(name);
    tell_watchers();
  });
}

void Jobs::suspend(bool suspended) {
  if (suspended != suspended_at_.has_value()) {
    world_.note(suspended ? Event("cron job is suspended") : Event("cron job is resumed"), "");
    suspended_at_ = suspended ? std::optional(world_.now()) : std::nullopt;
    tell_watchers();
  }
}

void Jobs::tell_watchers() const {
  for (const auto& watcher : watchers_) {
    watcher();
  }
}

}  // namespace rouse::activator::simulation
