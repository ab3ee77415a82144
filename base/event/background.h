#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "base/event/loop.h"

namespace rouse {

// Runs work that may block on libuv's thread pool, and hands its result to the loop. `work` may
// outlive this, so it must own what it uses. `done` never comes after this is destroyed, and may
// destroy it.
template <typename Result>
class Background : NonCopyable {
 public:
  Background(Loop& loop, std::function<Result()> work, std::function<void(Result)> done)
      : job_(new Job{.owner = this, .work = std::move(work)}), done_(std::move(done)) {
    uv_queue_work(loop.uv(), &job_->request, run, finish);
  }

  ~Background() {
    if (job_ != nullptr) {
      job_->owner = nullptr;
      uv_cancel(reinterpret_cast<uv_req_t*>(&job_->request));
    }
  }

 private:
  struct Job {
    Background* owner;
    std::function<Result()> work;
    Result result{};
    uv_work_t request{.data = this};
  };

  static void run(uv_work_t* request) {
    auto& job = *static_cast<Job*>(request->data);
    job.result = job.work();
  }

  static void finish(uv_work_t* request, int /*status*/) {
    const std::unique_ptr<Job> job(static_cast<Job*>(request->data));
    if (job->owner != nullptr) {
      job->owner->job_ = nullptr;
      std::exchange(job->owner->done_, nullptr)(std::move(job->result));
    }
  }

  Job* job_;  // Belongs to libuv until it has finished, and is then null.
  std::function<void(Result)> done_;
};

}  // namespace rouse
