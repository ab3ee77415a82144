#include "conformance/support/backend/activity.h"

#include <ctime>
#include <string>
#include <thread>

namespace rouse::conformance {
namespace {

Duration cpu_time_of_thread() {
  timespec time{};
  static_cast<void>(::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void Activity::begin_request() {
  const std::scoped_lock lock(mutex_);
  if (++requests_ > most_requests_) {
    most_requests_ = requests_;
    recorder_.record("crowd " + std::to_string(most_requests_));
  }
}

void Activity::end_request() {
  const std::scoped_lock lock(mutex_);
  --requests_;
}

void Activity::start_job(Duration span, size_t millicores) {
  ++jobs_;
  std::thread([this, span, share = static_cast<double>(millicores) / 1000, stops = stops_.load()] {
    const Instant start = std::chrono::steady_clock::now();
    for (Duration age{}; age < span && stops == stops_;
         age = std::chrono::steady_clock::now() - start) {
      // Spinning only while it is behind keeps the rate even on a loaded machine.
      if (cpu_time_of_thread() >= age * share) {
        std::this_thread::sleep_for(5ms);
      }
    }
    recorder_.record("rest");
    --jobs_;
  }).detach();
}

}  // namespace rouse::conformance
