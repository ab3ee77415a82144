#pragma once

#include <atomic>
#include <mutex>

#include "conformance/support/backend/record.h"

namespace rouse::conformance {

// What the backend is doing, for all its threads.
class Activity {
 public:
  explicit Activity(const Recorder& recorder) : recorder_(recorder) {}

  void begin_request();
  void end_request();

  // A job works in the background until its time is over or stop_jobs() is called.
  void start_job(Duration span, size_t millicores);
  void stop_jobs() { ++stops_; }
  [[nodiscard]] int jobs() const { return jobs_; }

 private:
  const Recorder& recorder_;
  std::mutex mutex_;
  int requests_ = 0;
  int most_requests_ = 1;
  std::atomic<int> jobs_ = 0;
  std::atomic<int> stops_ = 0;
};

}  // namespace rouse::conformance
