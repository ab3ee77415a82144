#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "conformance/support/harness/backend.h"
#include "conformance/support/harness/rouse.h"

// Load for a service whose backends are test_backends that write to `journal`.
namespace rouse::conformance {

// A request that has reached a backend once this is constructed, and stays until it is finished.
class LongRequest {
 public:
  LongRequest(const Rouse& rouse, const Journal& journal);

  // Of its backend: the first tells processes apart, and the second pods.
  [[nodiscard]] pid_t pid() const { return std::stoi(head_.headers.get("X-Pid").value()); }
  [[nodiscard]] std::string pod() const { return head_.headers.get("X-Hostname").value(); }

  // The test fails unless the answer is whole.
  void finish();

 private:
  std::string release_file_;
  Connection client_;
  Response head_;
};

// One after another, so that under a `limit` of 1 each has a newer backend than the one before.
std::vector<LongRequest> occupy(const Rouse& rouse, const Journal& journal, size_t count);
void finish_all(std::vector<LongRequest>& requests);

// Sends them all at once, and fails the test unless each is answered with 200.
void expect_answers(const Rouse& rouse, size_t count, const std::string& target);

// Straight to the backend at that place in the status, so that rouse does not see it as load.
Response tell_backend(const Rouse& rouse, size_t index, const std::string& target);

// Clients whose number swings between many and few or none, each with POSTs of a mixed length.
class Waves : NonCopyable {
 public:
  // Each high and each low lasts for one to two `step`s. The longest requests take one.
  Waves(const Rouse& rouse, const Journal& journal, Duration step);
  ~Waves() { stop(); }

  // Goes on for `span`, and then until that many backends have been stopped. The test fails
  // unless every request was answered and reached a backend exactly once.
  void expect_nothing_lost(Duration span, size_t stops);

 private:
  void swing();
  void act_as_client(unsigned number);
  void stop();

  const Rouse& rouse_;
  const Journal& journal_;
  Duration step_;
  Instant start_ = now();
  std::atomic<bool> over_ = false;
  std::atomic<unsigned> active_clients_ = 0;
  std::atomic<size_t> sent_ = 0;
  std::mutex mutex_;
  std::vector<std::string> failures_;
  std::vector<std::thread> threads_;
};

}  // namespace rouse::conformance
